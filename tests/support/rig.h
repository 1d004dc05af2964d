/* Elements under test, with their bus and a log of what leaves them. */
#pragma once

#include <gst/check/gstharness.h>

#include "trips.h"
#include "waiting.h"

typedef struct {
  GstElement *element;
  GstHarness *harness; /* NULL for a pipeline */
  GstBus *bus;
  GString *errors, *warnings; /* a line for each that was taken from the bus */
  gulong blocker;
  OdmBatch *batch; /* the last that was pulled */
  gpointer batch_bytes;

  /* The lock protects the rest. */
  GMutex lock;
  GCond changed;
  GString *log;
  GstFlowReturn downstream_flow;
  gboolean is_blocked;
} Rig;

/* Around the tests of a program. The second runs them, and lets the leaks tracer report. */
void rig_init_tests (int *argc, char ***argv);
int rig_run_tests (void);

/* Both take a launch line. A harness with a sink pad is playing, and has had its first events. */
Rig *rig_new_harness (const char *format, ...) G_GNUC_PRINTF (1, 2);
Rig *rig_new_pipeline (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Asserts that there was no error but those that the test has claimed. */
void rig_free (Rig *rig);

void rig_set_state (Rig *rig, GstState state);

/* Plays a pipeline to its EOS, which follows an error too. */
void rig_play_to_end (Rig *rig);

/* Through READY, to the start of a new stream. Empties the log. */
void rig_restart (Rig *rig);

/* ---- The bus ---- */

GstMessage *rig_wait_for_message (Rig *rig, GstMessageType type);

/* Stops the elements, and asserts that they posted exactly one error. */
void rig_claim_error (Rig *rig, const char *part);

/* Asserts that the pipeline does not start, and says why once. */
void rig_claim_refusal (Rig *rig, const char *part);

/* All so far. */
const char *rig_get_warnings (Rig *rig);

/* ---- Upstream of a harness ---- */

GstBuffer *buffer_new_from_block (GBytes *block); /* takes the block */

/* The trips first .. first + count - 1, with `first` as the offset. */
GstBuffer *buffer_new_from_trips (const Trips *trips, gsize first, gsize count);

void rig_push (Rig *rig, GstBuffer *buffer); /* asserts that it flows */
void rig_push_eos (Rig *rig);
void rig_flush (Rig *rig);
void rig_end_flush (Rig *rig); /* the second half of that */

/* ---- Downstream of a harness ---- */

/* Waits for a word in the log, and returns the log so far. It has each buffer's offset, each
 * event's or drain query's name, and the state that each input event tells. */
char *rig_wait_for_log (Rig *rig, const char *word);

/* What buffers get from now on. */
void rig_set_downstream_flow (Rig *rig, GstFlowReturn flow);

/* Pushes the buffer, and holds it as it leaves, so that what follows stays in flight. */
void rig_push_and_block (Rig *rig, GstBuffer *buffer);
void rig_unblock (Rig *rig);

/* The next buffer as a batch, which lasts until the next call. */
const OdmBatch *rig_pull_batch (Rig *rig);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Rig, rig_free)
