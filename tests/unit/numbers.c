/* Doubles that must be right to the last bit: as text, and as a GPU predicts exp and log. */
#include "batch/text.h"
#include "estimate/matrix-json.h"
#include "estimate/rounding.h"
#include "support/digits.h"

#define N_SAMPLES 300000

static char *
print (double number)
{
  OdmBytes bytes = { 0 };
  odm_print_json (&bytes, &(OdmColumn){ .type = ODM_TYPE_FLOAT64, .length = 1, .values = &number },
                  0);
  odm_print_char (&bytes, '\0');
  return (char *) bytes.data;
}

static void
test_spellings (void)
{
  static const struct {
    double number;
    const char *text;
  } cases[] = {
    { 0, "0.0" },
    { -0.0, "-0.0" },
    { 1596240000, "1596240000.0" },
    { 100000, "100000.0" },
    { 999999999999999, "999999999999999.0" },
    { 0.1 + 0.2, "0.30000000000000004" },
    { 1.0 / 3, "0.3333333333333333" },
    { -1.2345678901234567e-4, "-0.00012345678901234567" },
    { 1e-5, "1e-05" },
    { 1e15, "1e+15" },
    { -G_MAXDOUBLE, "-1.7976931348623157e+308" },
    { 5e-324, "5e-324" },
    { INFINITY, "null" },
  };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *text = print (cases[i].number);
    g_assert_cmpstr (text, ==, cases[i].text);
  }
}

static void
test_text_reads_back (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (1);
  for (int i = 0; i < N_SAMPLES / 10; i++) {
    double number = ldexp (g_rand_double_range (dice, -1, 1), g_rand_int_range (dice, -70, 70));
    g_autofree char *text = print (number);
    g_assert_cmpfloat (g_ascii_strtod (text, NULL), ==, number);
  }
}

static void
test_integers (void)
{
  g_auto (OdmBytes) bytes = { 0 };
  for (guint64 power = 1, n_digits = 1; n_digits <= 20; power *= 10, n_digits++) {
    guint64 numbers[] = { power - 1, power, power + 7, G_MAXUINT64 / power };
    for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++) {
      bytes.size = 0;
      odm_print_json (&bytes, &(OdmColumn){ .type = ODM_TYPE_UINT64, .values = numbers }, i);
      g_autofree char *wanted = g_strdup_printf ("%" G_GUINT64_FORMAT, numbers[i]);
      g_assert_cmpmem (bytes.data, bytes.size, wanted, strlen (wanted));
    }
  }
}

static void
test_tenths_are_the_fewest_digits (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (3);
  g_auto (OdmBytes) json = { 0 };
  for (int i = 0; i < N_SAMPLES; i++) {
    float seconds = i % 2 ? (float) i / 20 : (float) exp (g_rand_double_range (dice, -4, 30));
    double scale = i % 5 ? 1 : 999.5;
    char wanted[ODM_LONGEST_DIGITS];
    char *end = odm_print_digits (wanted, rint (seconds * scale * 10) / 10);
    json.size = 0;
    odm_matrix_print_rows (&json, &seconds, 1, 1, scale);
    g_assert_cmpmem (json.data + 1, json.size - 2, wanted, (gsize) (end - wanted));
  }
  json.size = 0;
  odm_matrix_print_rows (&json, (float[]){ 0, 0.25F, 9.96F, NAN }, 2, 2, 1);
  odm_print_char (&json, '\0');
  g_assert_cmpstr ((char *) json.data, ==, "[0,0.2],[10,null]");
}

static void
test_sure_predictions_are_right (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (2);
  int n_sure_exps = 0, n_sure_logs = 0;
  for (int i = 0; i < N_SAMPLES; i++) {
    double x = i % 2 ? g_rand_double_range (dice, 0, 10) : g_rand_double_range (dice, -600, 600);
    double seconds = exp (x) * g_rand_double_range (dice, 0.99, 1), result;
    if (odm_predict_exp (x, &result) && ++n_sure_exps)
      g_assert_cmpfloat (result, ==, exp (x));
    if (odm_predict_log (seconds, &result) && ++n_sure_logs)
      g_assert_cmpfloat (result, ==, log (seconds));
  }
  g_assert_cmpint (n_sure_exps, >, N_SAMPLES * 0.96);
  g_assert_cmpint (n_sure_logs, >, N_SAMPLES * 0.94);
  g_assert_false (odm_predict_exp (709, &(double){ 0 }) || odm_predict_exp (NAN, &(double){ 0 })
                  || odm_predict_log (1e-320, &(double){ 0 }));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/spellings", test_spellings);
  g_test_add_func ("/text-reads-back", test_text_reads_back);
  g_test_add_func ("/integers", test_integers);
  g_test_add_func ("/tenths-are-the-fewest-digits", test_tenths_are_the_fewest_digits);
  g_test_add_func ("/sure-predictions-are-right", test_sure_predictions_are_right);
  return g_test_run ();
}
