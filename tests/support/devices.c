#include "devices.h"

#include "device/context.h"

typedef struct {
  DeviceTest test;
  const char *device;
} Case;

/* NULL if there is one. */
static const char *
find_why_no_gpu (void)
{
  const OdmBackend *cuda = odm_backend_get_cuda ();
  if (!cuda)
    return "this build has no CUDA";
  g_autoptr (GError) error = NULL;
  OdmContext *context = cuda->open (0, &error);
  if (!context)
    return g_intern_string (error->message);
  cuda->close (context);
  return NULL;
}

static void
run_case (gconstpointer data)
{
  static gboolean has_gpu;
  const Case *self = data;
  const char *why_not = NULL;
  if (strcmp (self->device, "cuda") == 0 && !has_gpu) {
    why_not = find_why_no_gpu ();
    has_gpu = !why_not;
  }
  if (!why_not)
    self->test (self->device);
  else if (g_getenv ("ODM_REQUIRE_GPU"))
    g_error ("ODM_REQUIRE_GPU is set, but %s", why_not);
  else
    g_test_skip (why_not);
}

static void
add_case (const char *device, const char *name, DeviceTest test)
{
  /* GLib frees the data only of the cases that it runs. */
  static Case cases[128];
  static gsize n_cases;
  g_assert_cmpuint (n_cases, <, G_N_ELEMENTS (cases));
  g_autofree char *path = g_strdup_printf ("/%s/%s", device, name);
  cases[n_cases] = (Case){ test, device };
  g_test_add_data_func (path, &cases[n_cases++], run_case);
}

void
add_gpu_test (const char *name, DeviceTest test)
{
  add_case ("cuda", name, test);
}

void
add_device_test (const char *name, DeviceTest test)
{
  add_case ("cpu", name, test);
  add_gpu_test (name, test);
}
