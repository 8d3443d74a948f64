// Writes an array as numpy.save would: in C order and native byte order, with packed records.
#include "dsl/arrays/npy.h"
#include "dsl/arrays/npy_header.h"
#include "support/output_file.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { DATA_ALIGNMENT = 64, BATCH_BYTES = 1 << 16 };

typedef struct npy_writer {
  const gs_array *array;
  int first_field, end_field;
  bool has_records;
  gs_text header;
  int version;
} npy_writer;

static void add_type(gs_text *text, gs_element element) {
  const gs_element_info *info = &gs_elements[element];
  gs_text_format(text, "'%c%c%d'", info->size == 1 ? '|' : GS_NPY_NATIVE_ORDER, info->name[0],
                 info->size);
}

static void add_entry(npy_writer *writer, const gs_array_field *field) {
  gs_text_add(&writer->header, "('");
  for (const unsigned char *byte = (const unsigned char *)field->name; *byte; byte++) {
    if (*byte >= 0x80) writer->version = 3; // the first to allow UTF-8
    bool is_escaped = *byte < ' ' || *byte == '\'' || *byte == '\\';
    gs_text_format(&writer->header, is_escaped ? "\\x%02x" : "%c", *byte);
  }
  gs_text_add(&writer->header, "', ");
  add_type(&writer->header, field->element);
  gs_text_add(&writer->header, ")");
}

static size_t length_digits(const npy_writer *writer) {
  return writer->version == 1 ? 2 : 4;
}

static void compose_header(void *data) {
  npy_writer *writer = data;
  const gs_array *array = writer->array;
  gs_text *text = &writer->header;
  gs_text_add(text, "{'descr': ");
  if (writer->has_records) {
    for (int i = 0; i < array->field_count; i++) {
      gs_text_add(text, i == 0 ? "[" : ", ");
      add_entry(writer, &array->fields[i]);
    }
    gs_text_add(text, "]");
  } else {
    add_type(text, array->fields[writer->first_field].element);
  }
  gs_text_add(text, ", 'fortran_order': False, 'shape': (");
  for (int axis = 0; axis < array->rank; axis++)
    gs_text_format(text, "%s%" PRId64, axis > 0 ? ", " : "", array->shape[axis]);
  gs_text_add(text, array->rank == 1 ? ",), }" : "), }");

  if (writer->version == 1 && text->length + DATA_ALIGNMENT > UINT16_MAX) writer->version = 2;
  size_t used = GS_NPY_MAGIC_LENGTH + 2 + length_digits(writer) + text->length + 1;
  gs_text_format(text, "%*s\n", (int)(-used % DATA_ALIGNMENT), "");
}

static bool write_bytes(FILE *file, const void *bytes, size_t size) {
  return fwrite(bytes, 1, size, file) == size;
}

static bool write_cells(FILE *file, const npy_writer *writer) {
  const gs_array *array = writer->array;
  const char *bytes = array->bytes;
  const gs_array_field *first = &array->fields[writer->first_field];
  if (!writer->has_records && first->cell_stride == gs_elements[first->element].size)
    return array->cells == 0 ||
           write_bytes(file, bytes + first->offset, (size_t)(array->cells * first->cell_stride));

  char batch[BATCH_BYTES];
  size_t used = 0;
  for (int64_t cell = 0; cell < array->cells; cell++) {
    for (int i = writer->first_field; i < writer->end_field; i++) {
      size_t size = (size_t)gs_elements[array->fields[i].element].size;
      if (used + size > sizeof batch) {
        if (!write_bytes(file, batch, used)) return false;
        used = 0;
      }
      memcpy(batch + used, bytes + gs_array_locate(array, i, cell), size);
      used += size;
    }
  }
  return used == 0 || write_bytes(file, batch, used);
}

static bool write_file(FILE *file, const void *data) {
  const npy_writer *writer = data;
  unsigned char version_and_length[6] = {(unsigned char)writer->version};
  for (int i = 0; i < 4; i++)
    version_and_length[2 + i] = (unsigned char)(writer->header.length >> 8 * i);
  return write_bytes(file, GS_NPY_MAGIC, GS_NPY_MAGIC_LENGTH) &&
         write_bytes(file, version_and_length, 2 + length_digits(writer)) &&
         write_bytes(file, writer->header.bytes, writer->header.length) &&
         write_cells(file, writer);
}

int gs_npy_save(const gs_array *array, int field, const char *path) {
  bool is_whole = field == GS_NPY_ALL_FIELDS;
  gs_context context = {0};
  npy_writer writer = {.array = array,
                       .first_field = is_whole ? 0 : field,
                       .end_field = is_whole ? array->field_count : field + 1,
                       .has_records = is_whole && array->fields[0].name,
                       .header = {.context = &context},
                       .version = 1};
  int error = gs_protect(&context, compose_header, &writer)
                  ? gs_output_file_write(path, write_file, &writer)
                  : ENOMEM;
  gs_context_free(&context);
  return error;
}
