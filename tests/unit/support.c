/* Memory that is used again. */
#include <string.h>

#include "support/memory.h"

static void
test_recycled_memory_has_its_size (void)
{
  const gsize megabyte = 1 << 20,
              sizes[] = { 100,          70 * megabyte, 66 * megabyte, 4 * megabyte - ODM_ALIGNMENT,
                          4 * megabyte, 3 * megabyte,  megabyte,      0 };
  guint8 *memory = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    memory = odm_try_recycle (memory, sizes[i], NULL);
#ifndef __SANITIZE_ADDRESS__
    /* Fresh pages would hold zeros. */
    g_assert_true (sizes[i] != 66 * megabyte || memory[megabyte] == 1);
#endif
    g_assert_cmpuint ((guintptr) memory % ODM_ALIGNMENT, ==, 0);
    memset (memory, 1, sizes[i]);
  }
  odm_free (memory);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/recycled-memory-has-its-size", test_recycled_memory_has_its_size);
  return g_test_run ();
}
