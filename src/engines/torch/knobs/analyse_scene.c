/* What the knobs ask about a block. */
#include "engines/torch/knobs/analyse_scene.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/lines/model.h"

bool scene_op_has(const struct report_life *life, const char *const *parts) {
  struct report_path path = life->op->path;
  for (size_t at = 0; at < path.depth; at++)
    for (const char *const *part = parts; *part; part++)
      if (report_kind_at(path, at) != TAG_LAYER && strstr(path.names[at], *part)) return true;
  return false;
}

const char *life_maker(const struct report_life *life) {
  struct report_path path = report_without_helpers(life->op->path);
  const char *name = path.depth ? path.names[path.depth - 1] : "";
  return strncmp(name, "aten::", strlen("aten::")) == 0 ? name + strlen("aten::") : name;
}

bool life_is_made_by(const struct report_life *life, const char *const *names) {
  const char *name = life_maker(life);
  for (; *names; names++) {
    size_t length = strcspn(*names, "*");
    if (strncmp(name, *names, length) == 0 && ((*names)[length] || !name[length])) return true;
  }
  return false;
}

bool life_is_product(const struct report_life *life) {
  return MADE_BY(life, "linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum", "conv*",
                 "scaled_dot_product_attention", "lstm", "AddmmBackward*", "MmBackward*",
                 "BmmBackward*", "ConvolutionBackward*", "ScaledDotProduct*");
}

bool scene_has_option(const struct scene *scene, const char *name) {
  for (size_t i = 0; i < scene->log->option_count; i++)
    if (strcmp(scene->log->options[i], name) == 0) return true;
  return false;
}

const char *scene_layer_of(const struct report_life *life) {
  struct report_path path = life->op->path;
  for (size_t at = path.depth; at-- > 0;)
    if (report_kind_at(path, at) == TAG_LAYER) return path.names[at];
  return NULL;
}

const char *scene_place_of(const struct scene *scene, const struct report_life *life) {
  const struct report_place *place = report_site_place(scene->process, life->site);
  return place ? arena_printf(scene->arena, " (%s)", report_place_label(scene->arena, place)) : "";
}

const char *scene_held_by(const struct scene *scene, const struct life_knob *knob) {
  int64_t bytes = 0;
  for (const struct life_edit *edit = knob->edits; edit < knob->edits + knob->edit_count; edit++)
    if (life_is_alive(edit->life, scene->high_moment) && edit->freed <= edit->life->freed)
      bytes += edit->life->bytes;
  return arena_printf(scene->arena, "%s", number_bytes(bytes).text);
}
