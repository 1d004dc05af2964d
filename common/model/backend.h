/* What a GPU's back end does for models. It gives the CPU's bytes. Any thread may call it. */
#pragma once

#include "device/context.h"
#include "model/grid.h"
#include "model/learn/course.h"
#include "model/resident-trips.h"

G_BEGIN_DECLS

/* A copy in a GPU's memory. Its context, and the model, must outlive it. */
typedef struct OdmGpuModel {
  OdmContext *context;
} OdmGpuModel;

/* The same for a matrix's places, whose model must outlive it. */
typedef struct {
  OdmGpuModel *model;
} OdmGpuGrid;

struct OdmModelBackend {
  OdmGpuModel *(*load) (OdmContext *context, const OdmModel *model, GError **error);
  void (*unload) (OdmGpuModel *model);

  /* Adds to `fit` only if all goes well. */
  gboolean (*estimate) (OdmGpuModel *model, const OdmDeparture *departures, gsize count,
                        OdmLogTimes *answers, OdmModelFit *fit, GError **error);
  gboolean (*estimate_resident) (OdmGpuModel *model, OdmResidentTrips *trips, GError **error);

  OdmGpuGrid *(*load_grid) (OdmGpuModel *model, const OdmGrid *grid, GError **error);
  void (*unload_grid) (OdmGpuGrid *grid);
  gboolean (*fill) (OdmGpuGrid *grid, gsize first, gsize count, float *seconds, GError **error);
  gboolean (*fill_resident) (OdmGpuGrid *grid, float *seconds, gpointer stream, GError **error);

  /* As odm_course_teach_on_cpu. */
  gboolean (*teach) (OdmContext *context, const OdmCourse *course, const OdmTeacher *teacher,
                     GError **error);
};

G_END_DECLS
