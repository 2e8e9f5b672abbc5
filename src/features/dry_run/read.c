#include "features/dry_run/model.h"
#include "features/dry_run/section.h"
#include "report/read/reader.h"

static bool is_size(int64_t bytes) { return bytes >= 0 && bytes < (int64_t)1 << 56; }

static void read_devices(struct reader *reader, struct report_emulation *emulation) {
  const struct capture_emulated_device *record;
  READER_EACH(reader, RECORD_EMULATED_DEVICE, record) {
    if (!reader_expect(reader, emulation->device_count < DEVICE_MAX_COUNT &&
                                   is_size(record->used_bytes) && is_size(record->doubt_bytes) &&
                                   is_size(record->sure_bytes)))
      return;
    struct report_emulated_device *device =
        ARENA_APPEND(reader->arena, emulation->devices, emulation->device_count);
    *device = (struct report_emulated_device){record->index, record->ordinal, record->used_bytes,
                                              record->doubt_bytes, record->sure_bytes};
    for (int kind = 0; kind < ALLOWANCE_KINDS; kind++)
      reader_expect(reader, is_size(device->allowance_bytes[kind] = record->allowance_bytes[kind]));
  }
}

void dry_run_read(struct reader *reader) {
  const struct capture_dry_run *record = reader_next(reader, NULL, RECORD_DRY_RUN, sizeof *record);
  if (!record || !reader_expect(reader, is_size(record->capacity_bytes))) return;
  struct arena *arena = reader->arena;
  struct report_emulation *emulation = ARENA_NEW(arena, struct report_emulation, 1);
  reader->process->emulation = emulation;
  emulation->record = *record;
  emulation->gpu = reader_text(reader, record->gpu, sizeof record->gpu);
  read_devices(reader, emulation);
  const struct capture_unknown_call *call;
  READER_EACH(reader, RECORD_UNKNOWN_CALL, call) {
    if (!reader_expect(reader, emulation->unknown_call_count < CAPTURE_MAX_UNKNOWN_CALLS)) return;
    *ARENA_APPEND(arena, emulation->unknown_calls, emulation->unknown_call_count) =
        reader_tail_text(reader, call, call->name);
  }
  const struct capture_guess *guess;
  READER_EACH(reader, RECORD_GUESS, guess) {
    if (!reader_expect(reader, emulation->guess_count < CAPTURE_MAX_GUESSES)) return;
    *ARENA_APPEND(arena, emulation->guesses, emulation->guess_count) = (struct report_guess){
        reader_tail_text(reader, guess, guess->file),
        reader_text(reader, guess->what, sizeof guess->what), guess->line, guess->decides_size};
  }
}
