/* What odmatch info says of GPUs, with a back end that pretends to have some. */
#include "devices.h"
#include "support/error.h"

/* For each ordinal, NULL if it opens or else why not. The last entry is the end of the GPUs. */
static const char *const *failures;
static int n_gpus, n_open;

static OdmContext *
open_context (int ordinal, GError **error)
{
  if (failures[ordinal]) {
    odm_fail (error, ordinal == n_gpus ? ODM_JOB_ERROR_NO_DEVICE : ODM_JOB_ERROR_DEVICE, "%s",
              failures[ordinal]);
    return NULL;
  }
  OdmContext *context = g_new0 (OdmContext, 1);
  g_snprintf (context->device, sizeof context->device, "cuda:%d", ordinal);
  g_strlcpy (context->description, "Some GPU", sizeof context->description);
  n_open++;
  return context;
}

static void
close_context (OdmContext *context)
{
  g_free (context);
  n_open--;
}

static void
assert_listing (const char *const *machine, int n_present, const char *wanted)
{
  static const OdmBackend pretence = { .name = "cuda",
                                       .open = open_context,
                                       .close = close_context };
  failures = machine;
  n_gpus = n_present;
  g_autofree char *lines = cli_describe_gpus (&pretence);
  g_assert_cmpstr (lines, ==, wanted);
  g_assert_cmpint (n_open, ==, 0);
}

static void
test_a_full_gpu_hides_no_other (void)
{
  const char *machine[] = { NULL, "out of memory", NULL,
                            "there is no GPU cuda:3; the last is cuda:2" };
  assert_listing (machine, 3,
                  "cuda:0   usable: Some GPU\n"
                  "cuda:1   not usable: out of memory\n"
                  "cuda:2   usable: Some GPU\n");
}

static void
test_no_driver (void)
{
  const char *machine[] = { "there is no usable GPU: no NVIDIA driver was found" };
  assert_listing (machine, 0, "gpu      there is no usable GPU: no NVIDIA driver was found\n");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/gpu-listing/a-full-gpu-hides-no-other", test_a_full_gpu_hides_no_other);
  g_test_add_func ("/gpu-listing/no-driver", test_no_driver);
  return g_test_run ();
}
