/* Samples the objects that Python keeps outside the heap, into the space `python`. */
#pragma once

/* With the GIL, outside any guard. */
void python_objects_start(void);
