//go:build !purego

#include "textflag.h"

// func Records(starts []*byte, lines int)
TEXT ·Records(SB), NOSPLIT, $0-32
	MOVD starts_base+0(FP), R0
	MOVD starts_len+8(FP), R1
	MOVD lines+24(FP), R2
	B    more

record:
	MOVD.P 8(R0), R3
	MOVD   R2, R4

line:
	PRFM (R3), PLDL1KEEP
	ADD  $64, R3
	SUBS $1, R4
	BGT  line

more:
	SUBS $1, R1
	BGE  record
	RET
