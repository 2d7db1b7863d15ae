// Package resident measures the process's resident memory.
package resident
