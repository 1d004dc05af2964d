/* EOS is not success: sources also send it after an error or an interrupt. So our elements say in
 * band that an input is open, and later that it is whole, and whatever writes a file listens. */
#pragma once

#include <gst/gst.h>

#include "write/output.h"

typedef enum {
  GST_ODM_INPUT_OPEN,
  GST_ODM_INPUT_WHOLE,
  GST_ODM_INPUT_FAILED, /* and an error has been posted */
} GstOdmInputState;

/* Each pad speaks for one input. `files` holds OdmInputs, or is NULL. */
void gst_odm_push_input_state (GstPad *srcpad, GstOdmInputState state, const GPtrArray *files);

/* What an element has heard from upstream. */
typedef struct {
  GHashTable *unfinished; /* event name -> whether it has failed */
} GstOdmInputs;

/* Takes note if the event is ours. Fails if it names a file that `output`, if any, would destroy.
 */
gboolean gst_odm_inputs_hear (GstOdmInputs *inputs, GstEvent *event, const OdmOutput *output,
                              GError **error);

/* The worst state of any input; WHOLE if none spoke, as with appsrc. */
GstOdmInputState gst_odm_inputs_get_state (const GstOdmInputs *inputs);

void gst_odm_inputs_clear (GstOdmInputs *inputs);
