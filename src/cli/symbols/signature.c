#include "cli/symbols/signature.h"

#include <dwarf.h>
#include <string.h>

/* The tag of the type of `die`, past typedefs and qualifiers; 0 for void. */
static int type_of(Dwarf_Die *die, Dwarf_Die *type) {
  Dwarf_Attribute attribute;
  if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type)) return 0;
  return dwarf_peel_type(type, type) == 0 ? dwarf_tag(type) : 0;
}

static bool is_pointer(int tag) {
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type;
}

static bool is_struct(int tag) { return tag == DW_TAG_structure_type || tag == DW_TAG_class_type; }

static bool is_artificial(Dwarf_Die *die) { return dwarf_hasattr_integrate(die, DW_AT_artificial); }

static bool is_number(Dwarf_Die *type) {
  Dwarf_Attribute attribute;
  Dwarf_Word encoding;
  return dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) == 0 &&
         (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned);
}

/* A constructor has the name of its class, without template arguments. */
static bool constructs(Dwarf_Die *function, Dwarf_Die *class) {
  const char *name = dwarf_diename(function), *class_name = dwarf_diename(class);
  size_t length = name ? strcspn(name, "<") : 0;
  return length && class_name && strcspn(class_name, "<") == length &&
         strncmp(name, class_name, length) == 0;
}

static void add_parameter(struct report_signature *signature, Dwarf_Die *function,
                          Dwarf_Die *parameter) {
  Dwarf_Die type, target;
  int tag = type_of(parameter, &type);
  signature->takes_number |= tag == DW_TAG_base_type && is_number(&type);
  int target_tag = is_pointer(tag) ? type_of(&type, &target) : 0;
  signature->takes_object |= is_pointer(target_tag) || is_struct(target_tag);
  if (!is_struct(target_tag) || !is_artificial(parameter) || !constructs(function, &target)) return;
  signature->gives_object = signature->gives_buffer = true;
  signature->is_generated = is_artificial(function);
}

/* A unit that was built with line tables alone describes no type, and no parameter either. */
static bool unit_has_types(Dwarf_Die *die) {
  Dwarf_Die unit, child;
  if (!dwarf_diecu(die, &unit, NULL, NULL)) return false;
  for (int end = dwarf_child(&unit, &child); !end; end = dwarf_siblingof(&child, &child))
    if (dwarf_tag(&child) == DW_TAG_base_type) return true;
  return false;
}

struct report_signature signature_of(Dwarf_Die *function) {
  struct report_signature signature = {0};
  Dwarf_Attribute attribute;
  Dwarf_Die origin, child, type, target;
  /* An optimised copy may have lost parameters. */
  if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
    function = &origin;
  int tag = type_of(function, &type);
  signature.gives_object = is_pointer(tag) || is_struct(tag);
  int target_tag = is_pointer(tag) ? type_of(&type, &target) : -1;
  signature.gives_untyped = !target_tag;
  signature.gives_buffer = target_tag == DW_TAG_base_type && dwarf_bytesize(&target) > 1;
  signature.is_known = tag;
  for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
    signature.is_known = true;
    add_parameter(&signature, function, &child);
  }
  if (!signature.is_known) signature.is_known = unit_has_types(function);
  (void)dwarf_decl_line(function, &signature.line);
  return signature;
}
