/* The conveyor, and memory that is used again. */
#include <string.h>

#include "support/conveyor.h"
#include "support/memory.h"

#define N_ITEMS 200

typedef struct {
  GThread *caller;
  guint bad_item, n_used, n_used_elsewhere;
} User;

static gint n_freed; /* atomic */

static void
free_item (gpointer item)
{
  g_atomic_int_inc (&n_freed);
  g_free (item);
}

static gboolean
use_item (gpointer item, gpointer data, GError **error)
{
  User *user = data;
  g_assert_cmpuint (*(guint *) item, ==, user->n_used);
  user->n_used_elsewhere += g_thread_self () != user->caller ? 1 : 0;
  if (user->n_used++ != user->bad_item)
    return TRUE;
  g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_IO, "a bad item");
  return FALSE;
}

static User
convey_items (guint threads, guint bad_item, GError **error)
{
  User user = { .caller = g_thread_self (), .bad_item = bad_item };
  OdmConveyor *conveyor = odm_conveyor_new (threads, use_item, free_item, &user);
  g_atomic_int_set (&n_freed, 0);
  guint n_passed = 0;
  for (gboolean is_well = TRUE; is_well && n_passed < N_ITEMS; n_passed++) {
    is_well = odm_conveyor_pass (conveyor, g_memdup2 (&n_passed, sizeof n_passed), NULL);
    g_assert_cmpint ((gint) n_passed - g_atomic_int_get (&n_freed), <, 16);
  }
  odm_conveyor_finish (conveyor, error);
  odm_conveyor_free (conveyor);
  g_assert_cmpint (g_atomic_int_get (&n_freed), ==, n_passed);
  return user;
}

static void
test_conveyor_keeps_order (void)
{
  for (guint threads = 1; threads <= 2; threads++) {
    g_autoptr (GError) error = NULL;
    User user = convey_items (threads, N_ITEMS, &error);
    g_assert_no_error (error);
    g_assert_cmpuint (user.n_used, ==, N_ITEMS);
    g_assert_cmpuint (user.n_used_elsewhere, ==, threads > 1 ? N_ITEMS - 1 : 0);
  }
}

static void
test_conveyor_stops_at_failure (void)
{
  const guint bad_items[] = { 0, 1, 50, N_ITEMS - 1 };
  for (guint i = 0; i < 2 * G_N_ELEMENTS (bad_items); i++) {
    g_autoptr (GError) error = NULL;
    User user = convey_items (1 + i % 2, bad_items[i / 2], &error);
    g_assert_error (error, G_FILE_ERROR, G_FILE_ERROR_IO);
    g_assert_cmpuint (user.n_used, ==, bad_items[i / 2] + 1);
  }
}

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
  g_test_add_func ("/conveyor-keeps-order", test_conveyor_keeps_order);
  g_test_add_func ("/conveyor-stops-at-failure", test_conveyor_stops_at_failure);
  g_test_add_func ("/recycled-memory-has-its-size", test_recycled_memory_has_its_size);
  return g_test_run ();
}
