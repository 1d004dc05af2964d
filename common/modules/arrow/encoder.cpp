/* Arrow writes a Parquet file's row groups one after another. So each is encoded here as a file of
 * its own, and those are then joined: their pages as they are, under one new footer. */
#include "encoder.h"

#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "calls.h"

namespace
{

constexpr std::string_view PARQUET_MAGIC = "PAR1";

struct Sink : arrow::io::OutputStream {
  OdmArrowBytesFunc append = nullptr;
  void *data = nullptr;
  int64_t size = 0;

  using arrow::io::OutputStream::Write;

  Status Write (const void *bytes, int64_t n_bytes) override
  {
    append (bytes, static_cast<size_t> (n_bytes), data);
    size += n_bytes;
    return Status::OK ();
  }

  Result<int64_t> Tell () const override { return size; }
  Status Close () override { return Status::OK (); }
  bool closed () const override { return false; }
};

/* Fractions and ids seldom repeat, so a dictionary would only cost time. Estimates have so many
 * digits that the same goes for compression. */
std::shared_ptr<parquet::WriterProperties>
choose_properties (const arrow::Schema &schema)
{
  parquet::WriterProperties::Builder pages;
  pages.memory_pool (memory_pool ())
      ->compression (parquet::Compression::SNAPPY)
      ->disable_dictionary ()
      ->disable_write_page_index ();
  for (const auto &field : schema.fields ()) {
    if (field->type ()->id () == arrow::Type::DOUBLE && field->name ().ends_with ("estimate"))
      pages.compression (field->name (), parquet::Compression::UNCOMPRESSED);
    if (field->type ()->id () != arrow::Type::DOUBLE && field->name () != "order_id")
      pages.enable_dictionary (field->name ());
  }
  return pages.build ();
}

struct Group {
  std::shared_ptr<arrow::RecordBatch> batch; /* or else the rest */
  std::shared_ptr<arrow::Buffer> bytes;
  std::shared_ptr<parquet::FileMetaData> metadata;

  Status open (ArrowArray *array, const std::shared_ptr<arrow::Schema> &schema,
               const std::shared_ptr<parquet::WriterProperties> &properties)
  {
    ARROW_ASSIGN_OR_RAISE (batch, arrow::ImportRecordBatch (array, schema));
    if (!properties)
      return Status::OK ();
    parquet::ArrowWriterProperties::Builder columns;
    columns.store_schema (); /* Parquet's own types lack time zones and durations */
    ARROW_ASSIGN_OR_RAISE (auto file, arrow::io::BufferOutputStream::Create (
                                          arrow::util::TotalBufferSize (*batch), memory_pool ()));
    ARROW_ASSIGN_OR_RAISE (auto writer,
                           parquet::arrow::FileWriter::Open (*schema, memory_pool (), file,
                                                             properties, columns.build ()));
    ARROW_ASSIGN_OR_RAISE (auto table,
                           arrow::Table::FromRecordBatches ({ std::exchange (batch, nullptr) }));
    ARROW_RETURN_NOT_OK (writer->WriteTable (*table));
    ARROW_RETURN_NOT_OK (writer->Close ());
    metadata = writer->metadata ();
    return file->Finish ().Value (&bytes);
  }
};

/* Describes a column's pages anew, which have moved by so many bytes. */
void
describe_moved (const parquet::ColumnChunkMetaData &column, int64_t shift,
                parquet::ColumnChunkMetaDataBuilder *moved)
{
  std::map<parquet::Encoding::type, int32_t> of_dictionary, of_data;
  for (const parquet::PageEncodingStats &pages : column.encoding_stats ())
    (pages.page_type == parquet::PageType::DICTIONARY_PAGE ? of_dictionary
                                                           : of_data)[pages.encoding] = pages.count;
  if (auto statistics = column.statistics ()) {
    parquet::EncodedStatistics encoded = statistics->Encode ();
    encoded.set_is_signed (moved->descr ()->sort_order () == parquet::SortOrder::SIGNED);
    moved->SetStatistics (encoded);
  }
  bool has_dictionary = column.has_dictionary_page ();
  moved->Finish (
      column.num_values (), has_dictionary ? column.dictionary_page_offset () + shift : 0, -1,
      column.data_page_offset () + shift, column.total_compressed_size (),
      column.total_uncompressed_size (), has_dictionary,
      has_dictionary && of_data.contains (parquet::Encoding::PLAIN), of_dictionary, of_data);
}

struct Encoder {
  std::shared_ptr<arrow::Schema> schema;
  std::shared_ptr<Sink> sink = std::make_shared<Sink> ();
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc; /* or else the rest */
  std::shared_ptr<parquet::WriterProperties> properties;
  std::shared_ptr<parquet::FileMetaData> first; /* which has the footer's schema */
  std::unique_ptr<parquet::FileMetaDataBuilder> footer;

  Status open (OdmTableKind kind, const OdmArrowSchema *exported, OdmArrowBytesFunc append,
               void *data)
  {
    ArrowSchema borrowed = *reinterpret_cast<const ArrowSchema *> (exported);
    borrowed.release = [] (ArrowSchema *released) { released->release = nullptr; };
    ARROW_ASSIGN_OR_RAISE (schema, arrow::ImportSchema (&borrowed));
    sink->append = append;
    sink->data = data;
    if (kind == ODM_TABLE_PARQUET) {
      properties = choose_properties (*schema);
      return sink->Write (PARQUET_MAGIC);
    }
    return (kind == ODM_TABLE_ARROW_FILE ? arrow::ipc::MakeFileWriter (sink, schema)
                                         : arrow::ipc::MakeStreamWriter (sink, schema))
        .Value (&ipc);
  }

  Status add_pages (const Group &group)
  {
    if (!first) {
      first = group.metadata;
      footer = parquet::FileMetaDataBuilder::Make (first->schema (), properties);
    }
    int64_t start = std::ssize (PARQUET_MAGIC), size = 0;
    for (int number = 0; number < group.metadata->num_row_groups (); number++) {
      auto rows = group.metadata->RowGroup (number);
      parquet::RowGroupMetaDataBuilder *moved = footer->AppendRowGroup ();
      for (int i = 0; i < rows->num_columns (); i++) {
        auto column = rows->ColumnChunk (i);
        describe_moved (*column, sink->size - start, moved->NextColumnChunk ());
        size += column->total_compressed_size ();
      }
      moved->set_num_rows (rows->num_rows ());
      moved->Finish (rows->total_byte_size ());
    }
    return sink->Write (group.bytes->data () + start, size);
  }

  Status add (const Group *group)
  {
    if (ipc)
      return group ? ipc->WriteRecordBatch (*group->batch) : ipc->Close ();
    return group ? add_pages (*group)
                 : parquet::arrow::WriteFileMetaData (
                     *footer->Finish (first->key_value_metadata ()), sink.get ());
  }
};

}

void *
new_encoder (OdmTableKind kind, const OdmArrowSchema *schema, OdmArrowBytesFunc append, void *data,
             OdmArrowFault *fault)
{
  return create<Encoder> (fault, kind, schema, append, data);
}

void
free_encoder (void *encoder)
{
  destroy<Encoder> (encoder);
}

void *
encode (void *opened, OdmArrowArray *array, OdmArrowFault *fault)
{
  const Encoder *encoder = static_cast<Encoder *> (opened);
  return create<Group> (fault, reinterpret_cast<ArrowArray *> (array), encoder->schema,
                        encoder->properties);
}

bool
add_group (void *encoder, void *group, OdmArrowFault *fault)
{
  std::unique_ptr<Group> taken (static_cast<Group *> (group));
  return attempt (fault, [&] { return static_cast<Encoder *> (encoder)->add (taken.get ()); });
}

void
free_group (void *group)
{
  destroy<Group> (group);
}
