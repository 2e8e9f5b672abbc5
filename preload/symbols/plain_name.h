/* Makes the symbols of C++ and Rust readable, as far as that takes no full demangler: the path of
 * a function, without the arguments of templates and without parameters. */
#pragma once

enum { PLAIN_NAME_BYTES = 256 };

/* A symbol that is not understood is copied as it is. The end of a long name is cut off. */
void plain_name(const char *symbol, char name[PLAIN_NAME_BYTES]);
