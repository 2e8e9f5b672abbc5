// Goroutines that call malloc through cgo under the profiler's signals, and a child process.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"io"
	"os/exec"
	"runtime/pprof"
	"strings"
	"unsafe"
)

func main() {
	pprof.StartCPUProfile(io.Discard)
	sums := make(chan int)
	for i := 0; i < 16; i++ {
		go func() {
			sum := 0
			for n := 0; n < 1000; n++ {
				text := C.CString(strings.Repeat("x", n*100))
				sum += len(C.GoString(text))
				C.free(unsafe.Pointer(text))
			}
			sums <- sum
		}()
	}
	for i := 0; i < 16; i++ {
		fmt.Println(<-sums)
	}
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(string(output), err)
}
