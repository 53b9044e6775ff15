import { EVENT, INTEGER_REGISTERS, JOB, MOST_FRAMES, PARK, SLOT, SLOTS } from "./layout.ts";

/**
 * C for the mailbox. Native code runs on threads of its own, and posts each call in a slot, which Node's main
 * thread serves. Both sides spin for a while before they sleep, so a run of calls makes no system call.
 */
export const MAILBOX_C: string = `
enum { FREE, FILLING, POSTED, TAKEN, DONE };

typedef struct {
  atomic_int state, asleep;
  double call, thread, perThread, result, context, args[${SLOT.depth - SLOT.args}], depth, frames[${MOST_FRAMES}];
  uint64_t job[${JOB.words}];
} Slot;
_Static_assert(sizeof(Slot) == 8 * ${SLOT.words}, "the slot is as layout.ts says");

static Slot slots[${SLOTS}];
static atomic_int slotsInUse, serverAsleep, threads;
static pthread_t server;
static long spinNs;
/* A sleeping thread is slow to wake, so callers spin through long waits while there are cores to spare. */
static atomic_int spareCores;
static int (*setContext)(void *);
/* While an object is being loaded, its constructors run on the server's own thread, which then serves at once. */
static void (*serveNow)(int slot);
static sigjmp_buf *loading;
static volatile int serving;

/* Signal handlers read these, so they must not be allocated on first use. */
#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))
PER_THREAD int threadId;
PER_THREAD Slot *waitingIn;
PER_THREAD char *stackTop;
PER_THREAD double threadContext;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void sleepOn(atomic_int *word, int value, long ns) {
  struct timespec limit = {ns / 1000000000L, ns % 1000000000L};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, ns < 0 ? NULL : &limit);
}

static void wake(atomic_int *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }
static int onServer(void) { return pthread_equal(pthread_self(), server); }

static _Noreturn void park(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  for (;;) pause();
}

static Slot *take(int call) {
  if (!threadId) threadId = ++threads;
  for (int i = 0;; i = (i + 1) % ${SLOTS}) {
    int state = FREE;
    if (slots[i].state == FREE && atomic_compare_exchange_strong(&slots[i].state, &state, FILLING)) {
      for (int used = slotsInUse; used <= i && !atomic_compare_exchange_weak(&slotsInUse, &used, i + 1);) {}
      slots[i].call = call;
      slots[i].thread = threadId;
      slots[i].perThread = slots[i].depth = slots[i].context = 0;
      return &slots[i];
    }
    if (i == ${SLOTS} - 1) sched_yield();
  }
}

/* Follows frame pointers, which is cheap enough for every call. Code without them ends the walk early. */
static void noteFrames(Slot *slot, void **frame, void *first) {
  if (!stackTop) {
    pthread_attr_t attributes;
    size_t bytes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&stackTop, &bytes);
    pthread_attr_destroy(&attributes);
    stackTop += bytes;
  }
  int depth = 0;
  if (first) slot->frames[depth++] = (uintptr_t)first;
  while (depth < ${MOST_FRAMES}) {
    slot->frames[depth++] = (uintptr_t)frame[1];
    void **outer = frame[0];
    if (outer <= frame || (char *)outer > stackTop - 16 || (uintptr_t)outer % 8) break;
    frame = outer;
  }
  slot->depth = depth;
}

static void awaitAnswer(Slot *slot) {
  int error = errno;
  waitingIn = slot;
  slot->state = POSTED;
  if (serverAsleep && atomic_exchange(&serverAsleep, 0)) wake(&serverAsleep);
  long until = 0;
  int hasCore = 0;
  for (int spins = 1; slot->state != DONE; spins++) {
    if (spins % 256) continue;
    if (!until) until = now() + spinNs;
    if (now() < until) continue;
    if (!hasCore && slot->call != ${EVENT.ready}) {
      hasCore = 1;
      if (--spareCores >= 0) until += 100000000L;
      continue;
    }
    slot->asleep = 1;
    for (int state; (state = slot->state) != DONE;) sleepOn(&slot->state, state, -1);
    slot->asleep = 0;
  }
  waitingIn = NULL;
  spareCores += hasCore;
  errno = error;
}

static double post(Slot *slot) {
  int ends = slot->call == ${EVENT.exit} || slot->call == ${EVENT.crash};
  if (!onServer()) awaitAnswer(slot);
  else if (!loading) slot->result = 0;
  else if (ends) slot->result = ${PARK};
  else serveNow(slot - slots);
  double result = slot->result, context = slot->context;
  /* The server finds a constructor's end in the slot, once it is out of the loader. */
  slot->state = loading && ends && onServer() ? POSTED : FREE;
  if (result == ${PARK} && onServer()) siglongjmp(*loading, 1);
  if (result == ${PARK}) park();
  if (context && context != threadContext && setContext && !onServer())
    setContext((void *)(uintptr_t)(threadContext = context));
  return result;
}

/* What each function of the CUDA runtime does. "launch" is the place of a <<< >>>, if there was one. */
double wb_call(int call, int perThread, void *launch, int count, const double *args) {
  Slot *slot = take(call);
  slot->perThread = perThread;
  memcpy(slot->args, args, count * sizeof *args);
  noteFrames(slot, __builtin_frame_address(0), launch);
  return post(slot);
}

void wb_answer(int index) {
  slots[index].state = DONE;
  if (slots[index].asleep) wake(&slots[index].state);
}

void wb_discard(int index) { slots[index].state = FREE; }

static int takePosted(void) {
  static int last;
  for (int used = slotsInUse, i = 1; i <= used; i++) {
    int index = (last + i) % used;
    if (slots[index].state != POSTED) continue;
    slots[index].state = TAKEN;
    return last = index;
  }
  return -1;
}

/* Gives the next slot to serve, or -1 if none comes in time. */
int wb_next(int microseconds) {
  long start = 0, limit = microseconds * 1000L;
  for (int spins = 0;; spins++) {
    int index = takePosted();
    if (index >= 0 || !limit) return index;
    if (spins % 64 != 63) continue;
    if (!start) start = now();
    long waited = now() - start;
    if (waited >= limit) return -1;
    if (waited < spinNs) continue;
    serverAsleep = 1;
    if ((index = takePosted()) < 0) sleepOn(&serverAsleep, 1, limit - waited);
    serverAsleep = 0;
    if (index >= 0) return index;
  }
}

#define EIGHT(at) at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
#define INTEGERS(at) ${Array.from({ length: INTEGER_REGISTERS }, (_, i) => `at[${i}]`).join(", ")}
#define ARGUMENTS INTEGERS(integers), EIGHT(floats), EIGHT(stack), EIGHT((stack + 8)), EIGHT((stack + 16)), EIGHT((stack + 24))

/* Fills every argument register, and more of the stack than is needed. A callee reads only what it declares. */
static uint64_t runJob(const uint64_t *job) {
  const uint64_t *integers = job + ${JOB.integers}, *stack = job + ${JOB.stack};
  double floats[8];
  memcpy(floats, job + ${JOB.floats}, sizeof floats);
  if (!job[${JOB.returnsFloat}]) return ((uint64_t (*)(uint64_t, ...))job[${JOB.fn}])(ARGUMENTS);
  union { double value; uint64_t bits; } result = {((double (*)(uint64_t, ...))job[${JOB.fn}])(ARGUMENTS)};
  return result.bits;
}

/* A worker says that it is ready, with its last job's result, and the answer is its next job. */
static void *work(void *id) {
  threadId = (intptr_t)id;
  /* A crash is reported from a stack of its own, since it may be an overflow of this one. */
  stack_t spare = {.ss_sp = malloc(1 << 17), .ss_size = 1 << 17};
  sigaltstack(&spare, NULL);
  for (uint64_t result = 0, job[${JOB.words}];;) {
    Slot *slot = take(${EVENT.ready});
    slot->args[0] = (uintptr_t)pthread_self();
    slot->job[${JOB.result}] = result;
    awaitAnswer(slot);
    memcpy(job, slot->job, sizeof job);
    double context = slot->context;
    int ends = slot->result == ${PARK};
    slot->state = FREE;
    if (ends) break;
    if (context && setContext) setContext((void *)(uintptr_t)(threadContext = context));
    result = runJob(job);
    fflush(stdout);
  }
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(spare.ss_sp);
  return NULL;
}

int wb_spawn(void) {
  pthread_t thread;
  int id = ++threads;
  /* It stands for a main thread, whose stack is as large as the limit allows. */
  struct rlimit stack;
  pthread_attr_t attributes;
  getrlimit(RLIMIT_STACK, &stack);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack.rlim_cur < 1 << 30 ? stack.rlim_cur : 1 << 30);
  pthread_attr_setguardsize(&attributes, 1 << 26);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int failed = pthread_create(&thread, &attributes, work, (void *)(intptr_t)id);
  pthread_attr_destroy(&attributes);
  return failed ? 0 : id;
}

int wb_thread(void) { return threadId; }
void *wb_slots(void) { return slots; }

/* From now on, a thread gets the context that its calls use. */
void wb_shareContexts(void) { setContext = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSetCurrent"); }
`;
