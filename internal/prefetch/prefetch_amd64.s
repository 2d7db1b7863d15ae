//go:build !purego

#include "textflag.h"

// func Range(p *byte, n int)
TEXT ·Range(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ n+8(FP), CX
	PREFETCHT0 (AX)

line:
	PREFETCHT0 (AX)(CX*1)
	SUBQ $64, CX
	JGT  line
	RET
