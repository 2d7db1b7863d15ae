//go:build !purego

#include "textflag.h"

// func prefetch(b []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DI
	ADDQ SI, DI

next:
	PREFETCHT0 (SI)
	ADDQ $64, SI
	CMPQ SI, DI
	JCS  next
	RET
