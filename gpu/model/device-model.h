/* A model in a GPU's memory, and the back end's functions for it. */
#pragma once

#include "context.h"
#include "model/backend.h"

namespace odm
{

/* Lends an item of a context's list to `use`. One that has seen a failure is not kept. */
template <typename T, typename Use>
bool
borrow (const Context &context, FreeList<T> &list, GError **error, Use use)
{
  DeviceGuard guard (context.ordinal);
  std::unique_ptr<T> item = guard.check (error) ? list.take (error) : nullptr;
  if (!item || !use (*item))
    return false;
  list.give_back (std::move (item));
  return true;
}

/* Many arrays that are freed together. Any thread may take from it. */
class Arena
{
public:
  template <typename T>
  bool take (T *&array, gsize count, GError **error)
  {
    return (array = reinterpret_cast<T *> (take_bytes (count * sizeof (T), error))) != nullptr;
  }

  template <typename T>
  bool take_zeros (T *&array, gsize count, cudaStream_t stream, GError **error)
  {
    return take (array, count, error)
           && check (cudaMemsetAsync (array, 0, count * sizeof (T), stream), "cudaMemsetAsync",
                     error);
  }

  /* Points from the host's array to a copy of it. Null stays null. */
  template <typename T>
  bool move_in (T *&array, gsize count, Copier &copier, GError **error)
  {
    const T *from = array;
    return !from
           || (take (array, count, error)
               && copier.upload (array, from, count * sizeof (T), error));
  }

private:
  guint8 *take_bytes (gsize size, GError **error);

  std::mutex lock_;
  std::vector<Buffer> blocks_;
  gsize n_used_ = 0; /* of the last */
};

struct Model : OdmGpuModel {
  const OdmModel *on_host = nullptr;
  OdmModel *on_device = nullptr;
  OdmNetwork network = {};            /* with the device's arrays */
  OdmInputValue *no_values = nullptr; /* on the device */
  Arena arena;

  Context &gpu () const { return *static_cast<Context *> (context); }
  bool upload (OdmContext *context, const OdmModel *model, GError **error);
};

/* In answers.cu. */
bool load_answer_kernels (const Context &gpu, GError **error);
gboolean estimate (OdmGpuModel *model, const OdmDeparture *departures, gsize count,
                   OdmLogTimes *answers, OdmModelFit *fit, GError **error);
gboolean estimate_resident (OdmGpuModel *model, OdmResidentTrips *trips, GError **error);

/* In cells.cu. */
OdmGpuGrid *load_grid (OdmGpuModel *model, const OdmGrid *grid, GError **error);
void unload_grid (OdmGpuGrid *grid);
gboolean fill (OdmGpuGrid *grid, gsize first, gsize count, float *seconds, GError **error);
gboolean fill_resident (OdmGpuGrid *grid, float *seconds, gpointer stream, GError **error);

/* In course.cu. */
gboolean teach (OdmContext *context, const OdmCourse *course, const OdmTeacher *teacher,
                GError **error);

extern const OdmModelBackend model_backend;

}
