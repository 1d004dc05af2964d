/* For kernels with a thread for each sample, all of which read every weight. Shared memory gives
 * those fastest, so a block copies them there if they fit, and then takes many samples. */
#pragma once

#include "device-model.h"
#include "warp.cuh"

namespace odm
{

class Layers
{
public:
  /* The whole block makes it. */
  __device__ Layers (const OdmNetwork &network, bool do_fit) : network_ (network), do_fit_ (do_fit)
  {
    gsize count = do_fit ? network.n_members * odm_network_count_weights (&network) / 4 : 0;
    for (gsize i = threadIdx.x; i < count; i += blockDim.x)
      reinterpret_cast<float4 *> (get_shared ())[i] =
          reinterpret_cast<const float4 *> (network.layers)[i];
    __syncthreads ();
  }

  /* Gives the network to `run`, which is compiled for each kind of memory. */
  template <typename Run>
  __device__ void use (Run run) const
  {
    OdmNetwork own = network_;
    own.layers = get_shared ();
    if (do_fit_)
      run (own);
    else
      run (network_);
  }

private:
  static __device__ float *get_shared ()
  {
    extern __shared__ OdmFirstRow shared_layers[];
    return shared_layers->at;
  }

  const OdmNetwork &network_;
  bool do_fit_;
};

/* The kernel's first parameters are the model, its network, and whether the layers fit. */
template <typename... Parameters, typename... Arguments>
bool
launch_with_layers (void (*kernel) (const OdmModel *, OdmNetwork, bool, Parameters...),
                    const Model &model, gsize n_samples, unsigned n_threads, cudaStream_t stream,
                    GError **error, Arguments... arguments)
{
  const Context &gpu = model.gpu ();
  gsize size =
      model.network.n_members * odm_network_count_weights (&model.network) * sizeof (float);
  bool do_fit = size <= gpu.most_shared_bytes;
  unsigned n_blocks = MIN (count_blocks (n_samples, n_threads), 2U * gpu.n_multiprocessors);
  kernel<<<n_blocks, n_threads, do_fit ? size : 0, stream>>> (model.on_device, model.network,
                                                              do_fit, arguments...);
  return check (cudaGetLastError (), "launching", error);
}

/* Before a kernel's first launch on a GPU. */
template <typename Kernel>
bool
allow_shared_layers (Kernel kernel, const Context &gpu, GError **error)
{
  CUDA_TRY (cudaFuncSetAttribute (kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int> (gpu.most_shared_bytes)));
  return true;
}

}
