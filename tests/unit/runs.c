/* Every version of OdmRuns against the plain one. Only libc, so that it is easy to cross-compile.
 */
#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "read/formats/runs.h"

#define N_ROUNDS 20000
#define MOST_ITEMS 70
#define UNTOUCHED INT64_MIN
#define N_ELEMENTS(array) (sizeof (array) / sizeof *(array))

typedef struct {
  uint8_t bytes[MOST_ITEMS * ODM_FLOAT64_SIZE];
  size_t size, n_items;
} Run;

/* An unreadable page lies on either side of these bytes, so that reading too far is a crash. */
static uint8_t *fenced;
static size_t fenced_size;

static uint64_t
random_bits (void)
{
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static size_t
below (size_t limit)
{
  return (random_bits () >> 16) % limit;
}

static void
add_item (Run *run, uint8_t tag, uint64_t payload, size_t width)
{
  uint64_t big_endian = htobe64 (payload);
  run->bytes[run->size] = tag;
  memcpy (run->bytes + run->size + 1, (uint8_t *) &big_endian + sizeof payload - width, width);
  run->size += 1 + width;
}

static void
add_float64 (Run *run, int is_odd)
{
  static const double odd[] = { -0.0,          -1,         0.5,     -0.5,       1e-310,
                                0x1p52 - 0.5,  0x1p52 - 1, 0x1p52,  0x1p52 + 1, 0x1p53 - 1,
                                0x1p53,        1 - 0x1p53, -0x1p53, -0x1p52,    0x1p63,
                                -0x1p51 - 0.5, INFINITY,   NAN };
  double real =
      is_odd ? odd[below (N_ELEMENTS (odd))] : (double) (random_bits () >> (12 + below (52)));
  uint64_t bits;
  memcpy (&bits, &real, sizeof bits);
  add_item (run, is_odd && below (3) == 0 ? (uint8_t) random_bits () : ODM_FLOAT64_TAG, bits, 8);
}

/* Half of the payloads look like tags. */
static void
add_uint (Run *run, int is_odd, size_t n_widths)
{
  static const uint8_t tags[] = { ODM_UINT32_TAG, ODM_UINT16_TAG, 0xcc, 0x05 };
  static const size_t widths[] = { 4, 2, 1, 0 };
  size_t kind = below (n_widths);
  add_item (run, is_odd ? (uint8_t) random_bits () : tags[kind],
            below (2) ? random_bits () : 0xcecdcecd, widths[kind]);
}

static Run
new_run (int of_floats)
{
  Run run = { .n_items = below (MOST_ITEMS + 1) };
  size_t odd_one_in = (size_t) 8 << below (6), n_widths = 1 + below (4);
  for (size_t i = 0; i < run.n_items; i++) {
    if (of_floats)
      add_float64 (&run, below (odd_one_in) == 0);
    else
      add_uint (&run, below (odd_one_in) == 0, n_widths);
  }
  return run;
}

static const uint8_t *
put_by_fence (const Run *run)
{
  return memcpy (below (4) == 0 ? fenced : fenced + fenced_size - run->size, run->bytes, run->size);
}

/* Each of these returns whether a version agrees on one random run. */

static int
counts_agree (const OdmRuns *runs)
{
  Run run = new_run (1);
  const uint8_t *at = put_by_fence (&run);
  return runs->count_float64s (at, run.n_items) == odm_runs_plain.count_float64s (at, run.n_items);
}

static int
float64_ids_agree (const OdmRuns *runs)
{
  Run run = new_run (1);
  const uint8_t *at = put_by_fence (&run);
  int64_t wanted[MOST_ITEMS], ids[MOST_ITEMS + 1];
  ids[run.n_items] = UNTOUCHED;
  size_t count = odm_runs_plain.read_float64_ids (at, run.n_items, wanted);
  return runs->read_float64_ids (at, run.n_items, ids) == count
         && memcmp (ids, wanted, count * sizeof *ids) == 0 && ids[run.n_items] == UNTOUCHED;
}

static int
uint_ids_agree (const OdmRuns *runs)
{
  Run run = new_run (0);
  if (below (2))
    run.size = below (run.size + 1);
  size_t most = below (2) ? run.n_items : below (MOST_ITEMS + 1);
  const uint8_t *at = put_by_fence (&run), *wanted_at = at, *end = at + run.size;
  int64_t wanted[MOST_ITEMS], ids[MOST_ITEMS + 1];
  ids[most] = UNTOUCHED;
  size_t count = odm_runs_plain.read_uint_ids (&wanted_at, end, most, wanted);
  return runs->read_uint_ids (&at, end, most, ids) == count && at == wanted_at
         && memcmp (ids, wanted, count * sizeof *ids) == 0 && ids[most] == UNTOUCHED;
}

static int
plain_reads_known_bytes (void)
{
  static const uint8_t uints[] = { 0x7f, 0xcc, 0xff, 0xcd, 1, 2, 0xce, 0xff, 0, 0, 1, 0xff };
  static const uint8_t floats[] = { 0xcb, 0xc0, 0x08, 0, 0, 0, 0, 0, 0,   /* -3 */
                                    0xcb, 0x3f, 0xf8, 0, 0, 0, 0, 0, 0 }; /* 1.5 */
  static const int64_t wanted[] = { 127, 255, 258, 0xff000001, -3 };
  const uint8_t *at = uints;
  int64_t ids[6];
  return odm_runs_plain.read_uint_ids (&at, uints + sizeof uints, 5, ids) == 4 && at == uints + 11
         && odm_runs_plain.count_float64s (floats, 2) == 2
         && odm_runs_plain.read_float64_ids (floats, 2, ids + 4) == 1
         && memcmp (ids, wanted, sizeof wanted) == 0;
}

static int n_tests, n_failures;

static void
report (int has_passed, const char *version, const char *name)
{
  n_failures += !has_passed;
  printf ("%s %d /%s/%s\n", has_passed ? "ok" : "not ok", ++n_tests, version, name);
}

static void
compare (const OdmRuns *runs, const char *name, int (*agrees) (const OdmRuns *runs))
{
  int round = 0;
  while (round < N_ROUNDS && agrees (runs))
    round++;
  if (round < N_ROUNDS)
    printf ("# they differ in round %d\n", round);
  report (round == N_ROUNDS, runs->name, name);
}

int
main (void)
{
  fenced_size = (size_t) sysconf (_SC_PAGESIZE);
  uint8_t *pages = mmap (NULL, 3 * fenced_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect (pages + fenced_size, fenced_size, PROT_READ | PROT_WRITE)) {
    perror ("mapping pages");
    return EXIT_FAILURE;
  }
  fenced = pages + fenced_size;

  report (plain_reads_known_bytes (), "plain", "known-bytes");
  const OdmRuns *const *versions = odm_runs_available ();
  if (*versions == &odm_runs_plain)
    printf ("ok %d /vectors # SKIP this processor runs no vector version\n", ++n_tests);
  for (; *versions != &odm_runs_plain; versions++) {
    compare (*versions, "count-float64s", counts_agree);
    compare (*versions, "read-float64-ids", float64_ids_agree);
    compare (*versions, "read-uint-ids", uint_ids_agree);
  }
  printf ("1..%d\n", n_tests);
  return n_failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
