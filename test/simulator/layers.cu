extern "C" {

// Each thread looks in one direction; `w` is the cube, in a layered cube map.
__global__ void cube(cudaTextureObject_t texture, const float4* at, float* out) {
  float4 p = at[threadIdx.x];
  out[threadIdx.x] = texCubemap<float>(texture, p.x, p.y, p.z);
}

__global__ void cubes(cudaTextureObject_t texture, const float4* at, float* out) {
  float4 p = at[threadIdx.x];
  out[threadIdx.x] = texCubemapLayered<float>(texture, p.x, p.y, p.z, p.w);
}

__global__ void rows(cudaTextureObject_t texture, const float4* at, float* out) {
  float4 p = at[threadIdx.x];
  out[threadIdx.x] = tex1DLayered<float>(texture, p.x, p.w);
}

__global__ void planes(cudaTextureObject_t texture, const float4* at, float* out) {
  float4 p = at[threadIdx.x];
  out[threadIdx.x] = tex2DLayered<float>(texture, p.x, p.y, p.w);
}

__global__ void gather(cudaTextureObject_t texture, const float4* at, float4* out) {
  *out = tex2Dgather<float4>(texture, at->x, at->y);
}

__global__ void markFaces(cudaSurfaceObject_t surface) {
  surfCubemapwrite(-1.0f, surface, 4, 2, threadIdx.x);
}

}
