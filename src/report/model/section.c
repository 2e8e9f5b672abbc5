#include "report/model/section.h"

#include "report/model/engine.h"

const struct report_section *section_at(size_t index) {
  if (index < feature_section_count) return feature_sections[index];
  index -= feature_section_count;
  ENGINES_EACH(engine) {
    if (engine->section && index-- == 0) return engine->section;
  }
  return NULL;
}
