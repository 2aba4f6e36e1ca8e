// Package ration shares out the requests that a host allows among its feeds:
// what a poll there costs, and whose turn is next. It does no I/O, so the store
// and the simulator run the same code.
package ration
