/* What reading Parquet and reading Arrow's own formats share. */
#pragma once

#include <arrow/c/abi.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <functional>

#include "budget.h"

struct Taker {
  OdmArrowBatchFunc take;
  void *data;

  /* Validates the batch, since the core trusts every offset. */
  Status give (const arrow::RecordBatch &batch, Budget &budget,
               const std::function<void (ArrowSchema *)> &correct = nullptr) const;
};

struct File {
  std::shared_ptr<arrow::io::ReadableFile> bytes;
  int64_t most_bytes = 0;

  virtual ~File () = default;
  virtual Status open (ArrowSchema *exported, int64_t *n_parts) = 0;
  virtual bool count_rows (int part, int64_t *n_rows, OdmArrowFault *fault) = 0;
  virtual bool read (int part, const std::vector<int> &columns, Taker taker,
                     OdmArrowFault *fault) = 0;
};

std::unique_ptr<File> new_parquet_file ();
std::unique_ptr<File> new_arrow_file ();

void *new_decoder ();
void free_decoder (void *decoder);
bool decode (void *decoder, const void *bytes, size_t size, int64_t most_bytes,
             OdmArrowBatchFunc take, void *data, bool *has_ended, OdmArrowFault *fault);
