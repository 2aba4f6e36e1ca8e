// Appliances and old tools make certificates with negative serial numbers, which curl accepts.
//go:debug x509negativeserial=1

package main
