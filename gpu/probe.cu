/* Compiled while Meson configures, to learn whether this nvcc, its host compiler and its headers
 * can build the back end. It uses what an old or partial toolkit would lack. */
#include <cub/version.cuh>
#include <memory>

static_assert (__CUDACC_VER_MAJOR__ >= 12, "this needs CUDA 12 or later");

struct Arguments {
  guint32 *result;
};

__global__ void
probe (const __grid_constant__ Arguments arguments)
{
  *arguments.result = CUB_VERSION;
}
