/** C that loads the user's objects, redirects their calls of libc, and runs their destructors. */
export const LOADER_C: string = `
static uintptr_t dynamic(struct link_map *object, long tag) {
  for (ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

/* The loader turns some of these offsets into addresses, and leaves others. */
static void *table(struct link_map *object, long tag) {
  uintptr_t place = dynamic(object, tag);
  return (void *)(place < object->l_addr ? object->l_addr + place : place);
}

static const struct { const char *name; void *instead; } REDIRECTED[] = {
  {"exit", exitInstead}, {"_exit", quitInstead}, {"_Exit", quitInstead}, {"quick_exit", quitInstead},
  {"malloc", mallocInstead}, {"calloc", callocInstead}, {"realloc", reallocInstead}, {"free", freeInstead},
};

/* Rewrites the object's own table of imports, so that no other code in the process is affected. */
static void redirect(struct link_map *object, long tag, long sizeTag) {
  ElfW(Sym) *symbols = table(object, DT_SYMTAB);
  const char *names = table(object, DT_STRTAB);
  ElfW(Rela) *imports = table(object, tag);
  uintptr_t page = getpagesize();
  for (size_t i = 0; i < dynamic(object, sizeTag) / sizeof *imports; i++) {
    ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(imports[i].r_info)];
    for (size_t k = 0; symbol->st_shndx == SHN_UNDEF && k < sizeof REDIRECTED / sizeof *REDIRECTED; k++) {
      if (strcmp(names + symbol->st_name, REDIRECTED[k].name)) continue;
      uintptr_t place = object->l_addr + imports[i].r_offset;
      if (!mprotect((void *)(place & -page), page, PROT_READ | PROT_WRITE)) *(void **)place = REDIRECTED[k].instead;
    }
  }
}

static int noteExtent(struct dl_phdr_info *info, size_t size, void *base) {
  if (info->dlpi_addr != (uintptr_t)base) return 0;
  objects[objectCount].start = info->dlpi_addr;
  for (int i = 0; i < info->dlpi_phnum; i++)
    if (info->dlpi_phdr[i].p_type == PT_LOAD)
      objects[objectCount].end = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
  return objectCount < sizeof objects / sizeof *objects - 1 ? ++objectCount : 1;
}

/* Takes charge of an object that has been loaded, or is being loaded. Gives its handle, and its place in "extent". */
void *wb_adopt(const char *path, double *extent) {
  struct link_map *object;
  void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &object)) return NULL;
  redirect(object, DT_JMPREL, DT_PLTRELSZ);
  redirect(object, DT_RELA, DT_RELASZ);
  dl_iterate_phdr(noteExtent, (void *)object->l_addr);
  extent[0] = objects[objectCount - 1].start;
  extent[1] = objects[objectCount - 1].end;
  return handle;
}

static void (*serveInLoader)(int slot);

static void serveMarked(int slot) {
  serving = 1;
  serveInLoader(slot);
  serving = 0;
}

/* Null if it loaded or one of its constructors ended it, and else the loader's complaint. */
const char *wb_load(const char *path, void (*serve)(int slot)) {
  sigjmp_buf back;
  const char *volatile complaint = NULL;
  serveInLoader = serve;
  serveNow = serveMarked;
  stackTop = __builtin_frame_address(0);
  if (!sigsetjmp(back, 1)) {
    loading = &back;
    if (!dlopen(path, RTLD_NOW)) complaint = dlerror();
  }
  loading = NULL;
  return complaint;
}

/* A job: runs the atexit handlers and static destructors of one object, as exit() would. Each runs only once. */
void wb_finish(void *handle) {
  struct link_map *object;
  dlinfo(handle, RTLD_DI_LINKMAP, &object);
  void (**finalizers)(void) = table(object, DT_FINI_ARRAY);
  size_t count = dynamic(object, DT_FINI_ARRAYSZ) / sizeof *finalizers;
  /* The first is the compiler's own, which runs the atexit handlers. In a program they come before the rest. */
  if (count) finalizers[0]();
  uintptr_t page = getpagesize();
  for (size_t i = count; i-- > 1;) {
    void (*finalize)(void) = finalizers[i];
    if (!mprotect((void *)((uintptr_t)&finalizers[i] & -page), page, PROT_READ | PROT_WRITE))
      finalizers[i] = __asan_handle_no_return;
    finalize();
  }
  fflush(NULL);
}

void *wb_environment(void) { return environ; }

/* For a program's process: its output is to arrive as it is printed, and it is not to outlive its parent. */
void wb_becomeProgram(const char *name) {
  program_invocation_name = strdup(name);
  program_invocation_short_name = basename(program_invocation_name);
  setvbuf(stdout, NULL, _IONBF, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* Node ignores this, and a program expects to die of it. */
  signal(SIGPIPE, SIG_DFL);
}
`;
