// Java and OpenSSL take a certificate with a negative serial number, and some
// private authorities have one. The number plays no part in checking a chain.
//go:debug x509negativeserial=1

package main
