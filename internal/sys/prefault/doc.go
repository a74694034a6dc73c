// Package prefault shortens the start of a program that imports it, on Linux.
//
// A new process takes a page fault for each 4 KiB of heap that it first uses, which is some 900 times before Belay's
// first request. While the packages are initialised, one after another, a second core has nothing to do, so it takes
// those faults ahead of the first.
package prefault
