/* How far the messages have come: fetched, parsed into rows, answered, acknowledged. Each step is
 * another thread's, and they meet only here. Rows count from the pipeline's start. */
#pragma once

#include "broker.h"

typedef struct Ledger Ledger;

/* A save is due once a message has waited so long, or half of `most_open` are waiting. */
Ledger *ledger_new (guint most_open, GTimeSpan save_interval);
void ledger_free (Ledger *ledger);

/* How many more messages may be fetched. */
guint ledger_get_room (Ledger *ledger);

/* Takes the receipts. */
void ledger_note_fetched (Ledger *ledger, GQueue *receipts);

/* The first `n_messages` have made exactly `n_rows`. */
void ledger_note_parsed (Ledger *ledger, guint64 n_messages, guint64 n_rows);
void ledger_note_published (Ledger *ledger, guint64 n_rows);

/* No more will be fetched, so the rest is due. */
void ledger_finish (Ledger *ledger);

/* Ends all waits. Takes the error, and keeps the first. */
void ledger_fail (Ledger *ledger, GError *error);
gboolean ledger_check (Ledger *ledger, GError **error);

/* Waits for a save to be due. FALSE after a failure, or once all is finished and closed. */
gboolean ledger_wait_until_due (Ledger *ledger);

/* Waits until the rows are published, and gives the receipt of the last message that they cover.
 * NULL after a failure, or if that message is closed already. */
Receipt *ledger_wait_for_receipt (Ledger *ledger, guint64 n_rows);

/* The messages up to that receipt are acknowledged. */
void ledger_close_messages (Ledger *ledger);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Ledger, ledger_free)
