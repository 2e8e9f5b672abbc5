#include "features/screen/model.h"
#include "features/screen/section.h"

static const struct field holder_fields[] = {
    FIELD(report_rss_holder, what,
          "Its name: a layer, a tag, a line's text, a function, a file, or a kind of memory.",
          .required = true),
    FIELD(report_rss_holder, space, "The space that it lies in. Null for files, code and stacks."),
    FIELD_AS("file", report_rss_holder, place.file,
             "The source file of the user's line that holds most of it."),
    FIELD_AS("line", report_rss_holder, place.line, "That line."),
    FIELD_AS("function", report_rss_holder, place.function, "Its function."),
    FIELD_AS("library", report_rss_holder, place.library, "Its module or package."),
    FIELD_AS("offset", report_rss_holder, place.offset, "In that module, if it has no name."),
    FIELD(report_rss_holder, resident_bytes, "What it had resident.", .required = true),
    FIELD(report_rss_holder, size_bytes,
          "What it had allocated or mapped, resident or not. Null for a kind of memory."),
    FIELD(report_rss_holder, is_source, "Whether `what` ends with the text of that line."),
    FIELD(report_rss_holder, is_overhead,
          "Whether it is code, static data, imports or memspy's own memory."),
    FIELD(report_rss_holder, estimated, "Whether samples make up 2% of it or more."),
    FIELD(report_rss_holder, inferred,
          "Whether 2% of it or more was allocated by threads that the line started or waited for."),
};
static const struct field_table holder_table = FIELD_TABLE(
    report_rss_holder, "RSS holder", "A part of the resident set near its peak.", holder_fields);

static const struct field process_fields[] = {
    FIELD_LIST("rss_holders", report_process, rss_holders, rss_holder_count, holder_table,
               "Most resident first. They add up to `rss_bytes` of `resident.near_peak`, and are "
               "null where that is null or was not itemised.",
               .nullable = true),
};
const struct field_table screen_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);
