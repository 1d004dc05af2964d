/* EOS is not success: sources also send it after an error or an interrupt. So our elements say in
 * band that an input is open, and later that it is whole, and whatever writes a file listens. */
#pragma once

#include <gst/gst.h>

typedef enum {
  GST_ODM_INPUT_OPEN,
  GST_ODM_INPUT_WHOLE,
  GST_ODM_INPUT_FAILED, /* and an error has been posted */
} GstOdmInputState;

/* Each pad speaks for one input. */
void gst_odm_push_input_state (GstPad *srcpad, GstOdmInputState state);

/* For rows that are pushed at EOS, when the source can no longer report that they failed. */
void gst_odm_report_flow_at_end (gpointer element, GstPad *srcpad, GstFlowReturn flow);

/* What an element has heard from upstream. */
typedef struct {
  GHashTable *unfinished; /* event name -> whether it has failed */
} GstOdmInputs;

/* Takes note if the event is ours. */
void gst_odm_inputs_hear (GstOdmInputs *inputs, GstEvent *event);

/* The worst state of any input; WHOLE if none spoke, as with appsrc. */
GstOdmInputState gst_odm_inputs_get_state (const GstOdmInputs *inputs);

void gst_odm_inputs_clear (GstOdmInputs *inputs);
