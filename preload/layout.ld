/* The report is a third of the library, and runs only at the end. The kernel maps a file's pages
 * around each fault, but never beyond the segment, so in segments of its own the report stays out
 * of the program's RSS until then. The recorder shares the floors and the looks with it. Python's
 * scripts and the unwinder's tables, which many programs never need, follow it. */
SECTIONS {
  .report.text ALIGN(CONSTANT(MAXPAGESIZE)) : {
    EXCLUDE_FILE(*/src_base_* */src_capture_* *_floor.c.o *_looks.c.o)
    *libreport.a.p/*(.text .text.*)
  }
  .report.rodata ALIGN(CONSTANT(MAXPAGESIZE)) : {
    *_api_scripts.c.o(.rodata)
    EXCLUDE_FILE(*/src_base_* */src_capture_* *_floor.c.o *_looks.c.o)
    *libreport.a.p/*(.rodata .rodata.*)
  }
} INSERT AFTER .rodata;
