/* Reads Arrow's own files and streams. */
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>
#include <cstring>
#include <mutex>

#include "file.h"

namespace
{

/* The core runs a thread for each part. */
arrow::ipc::IpcReadOptions
choose_options (Budget *budget, std::vector<int> columns = {})
{
  auto options = arrow::ipc::IpcReadOptions::Defaults ();
  options.use_threads = false;
  options.memory_pool = budget;
  options.included_fields = std::move (columns);
  return options;
}

struct ArrowFile : File {
  /* Opening one reads the footer and the dictionaries, so it is used again. */
  struct Reader {
    Budget budget;
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> batches;

    explicit Reader (int64_t most_bytes) : budget (most_bytes) {}
  };

  std::unique_ptr<Reader> counter;
  std::mutex lock; /* protects `idle` */
  std::vector<std::unique_ptr<Reader>> idle;

  Status open (ArrowSchema *exported, int64_t *n_parts) override
  {
    counter = std::make_unique<Reader> (most_bytes);
    ARROW_ASSIGN_OR_RAISE (auto reader, arrow::ipc::RecordBatchFileReader::Open (
                                            bytes, choose_options (&counter->budget)));
    *n_parts = reader->num_record_batches ();
    return arrow::ExportSchema (*reader->schema (), exported);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> read_batch (Reader &reader, int part,
                                                          const std::vector<int> &columns) const
  {
    if (!reader.batches) {
      ARROW_ASSIGN_OR_RAISE (reader.batches, arrow::ipc::RecordBatchFileReader::Open (
                                                 bytes, choose_options (&reader.budget, columns)));
    }
    return reader.batches->ReadRecordBatch (part);
  }

  bool count_rows (int part, int64_t *n_rows, OdmArrowFault *fault) override
  {
    return counter->budget.attempt (fault, [&] {
      ARROW_ASSIGN_OR_RAISE (auto batch, read_batch (*counter, part, { 0 }));
      *n_rows = batch->num_rows ();
      return Status::OK ();
    });
  }

  bool read (int part, const std::vector<int> &columns, Taker taker, OdmArrowFault *fault) override
  {
    std::unique_ptr<Reader> reader;
    if (std::lock_guard locker (lock); idle.empty ()) {
      reader = std::make_unique<Reader> (most_bytes);
    } else {
      reader = std::move (idle.back ());
      idle.pop_back ();
    }
    bool is_read = reader->budget.attempt (fault, [&] {
      ARROW_ASSIGN_OR_RAISE (auto batch, read_batch (*reader, part, columns));
      return taker.give (*batch, reader->budget);
    });
    if (std::lock_guard locker (lock); is_read)
      idle.push_back (std::move (reader));
    return is_read;
  }
};

struct Decoder {
  struct Listener : arrow::ipc::Listener {
    Budget budget{ 0 };
    Taker taker = {};
    bool has_ended = true;

    Status OnRecordBatchDecoded (std::shared_ptr<arrow::RecordBatch> batch) override
    {
      return taker.give (*batch, budget);
    }

    Status OnEOS () override
    {
      has_ended = true;
      return Status::OK ();
    }
  };

  std::shared_ptr<Listener> listener = std::make_shared<Listener> ();
  std::unique_ptr<arrow::ipc::StreamDecoder> stream; /* its memory is the listener's */

  /* Arrow keeps what it is given, and would drop what follows the end of a stream. */
  Status decode (const uint8_t *bytes, int64_t size)
  {
    Budget *budget = &listener->budget;
    for (int64_t done = 0, step = 0; done < size; done += step) {
      if (std::exchange (listener->has_ended, false))
        stream = std::make_unique<arrow::ipc::StreamDecoder> (listener, choose_options (budget));
      step = std::min (size - done, stream->next_required_size ());
      if (step <= 0)
        return Status::Invalid ("a message has a wrong size");
      ARROW_ASSIGN_OR_RAISE (std::shared_ptr<arrow::Buffer> copy,
                             arrow::AllocateBuffer (step, budget));
      memcpy (copy->mutable_data (), bytes + done, static_cast<size_t> (step));
      ARROW_RETURN_NOT_OK (stream->Consume (std::move (copy)));
    }
    return Status::OK ();
  }
};

}

std::unique_ptr<File>
new_arrow_file ()
{
  return std::make_unique<ArrowFile> ();
}

void *
new_decoder ()
{
  return new Decoder;
}

void
free_decoder (void *decoder)
{
  destroy<Decoder> (decoder);
}

bool
decode (void *opened, const void *bytes, size_t size, int64_t most_bytes, OdmArrowBatchFunc take,
        void *data, bool *has_ended, OdmArrowFault *fault)
{
  Decoder *decoder = static_cast<Decoder *> (opened);
  Decoder::Listener &listener = *decoder->listener;
  listener.taker = { take, data };
  listener.budget.limit = most_bytes;
  bool is_decoded = listener.budget.attempt (fault, [&] {
    return decoder->decode (static_cast<const uint8_t *> (bytes), static_cast<int64_t> (size));
  });
  *has_ended = listener.has_ended;
  return is_decoded;
}
