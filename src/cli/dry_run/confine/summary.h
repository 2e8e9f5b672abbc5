/* Tells the user what the scratch copy held at the end. */
#pragma once

void summary_write(void);
