//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define PAIR     SI
#define END      DX  // of the pairs to fill in
#define PAGES    R8
#define PIVOT    R9
#define PIVOTLEN R10
#define START    R11 // of a key's part in its entry
#define KEY      DI
#define KEYLEN   R12
#define LIMIT    R13 // the lesser of the two lengths
#define SHARED   BX
#define LAST     R15 // the first pair with none to prefetch

// LOCATE turns the address in KEY, 13 bits of page and 51 of offset, into a pointer.
#define LOCATE \
	MOVQ KEY, AX;        \
	SHRQ $51, AX;        \
	LEAQ (AX)(AX*2), AX; \
	SHLQ $13, KEY;       \
	SHRQ $13, KEY;       \
	ADDQ (PAGES)(AX*8), KEY

// PREFETCH asks for the header of the entry in KEY, and the part that is compared first.
#define PREFETCH \
	LOCATE;                    \
	PREFETCHT0 12(KEY);        \
	PREFETCHT0 (KEY)(START*1); \
	PREFETCHT0 31(KEY)(START*1)

// NEAR_PAGE_END jumps to oneByte if 32 bytes from there on would reach into the next page.
#define NEAR_PAGE_END(base) \
	LEAL (base)(SHARED*1), AX; \
	ANDL $4095, AX;            \
	CMPL AX, $(4096-32);       \
	JHI  oneByte

// func entryWords(pairs []radix.Pair, count int, pages [][]byte, pivot []byte, depth int)
TEXT ·entryWords(SB), NOSPLIT, $0-88
	MOVQ pairs_base+0(FP), PAIR
	MOVQ pairs_len+8(FP), LAST
	SHLQ $4, LAST
	LEAQ -(const_ahead*16)(PAIR)(LAST*1), LAST
	MOVQ count+24(FP), END
	SHLQ $4, END
	ADDQ PAIR, END
	MOVQ pages_base+32(FP), PAGES
	MOVQ pivot_base+56(FP), PIVOT
	MOVQ pivot_len+64(FP), PIVOTLEN
	MOVQ depth+80(FP), START
	ADDQ $const_header, START
	JMP  more

oneByte:
	MOVBLZX (KEY)(SHARED*1), AX
	CMPB    AL, (PIVOT)(SHARED*1)
	JNE     parted
	INCQ    SHARED
	JMP     compare

allEqual:
	ADDQ $32, SHARED
	JMP  compare

pair:
	CMPQ PAIR, LAST
	JCC  load
	MOVQ (const_ahead*16+8)(PAIR), KEY
	PREFETCH

load:
	MOVQ    8(PAIR), KEY
	LOCATE
	MOVL    12(KEY), KEYLEN
	BSWAPL  KEYLEN
	ANDL    $const_keyLenMask, KEYLEN
	SUBQ    depth+80(FP), KEYLEN
	ADDQ    START, KEY
	MOVQ    KEYLEN, LIMIT
	CMPQ    LIMIT, PIVOTLEN
	CMOVQGT PIVOTLEN, LIMIT
	XORL    SHARED, SHARED

compare:
	CMPQ     SHARED, LIMIT
	JGE      parted
	NEAR_PAGE_END(KEY)
	NEAR_PAGE_END(PIVOT)
	MOVUPS   (KEY)(SHARED*1), X0
	MOVUPS   16(KEY)(SHARED*1), X1
	MOVUPS   (PIVOT)(SHARED*1), X2
	MOVUPS   16(PIVOT)(SHARED*1), X3
	PCMPEQB  X2, X0
	PCMPEQB  X3, X1
	PMOVMSKB X0, AX
	PMOVMSKB X1, CX
	SHLL     $16, CX
	ORL      CX, AX
	XORL     $-1, AX
	JEQ      allEqual
	BSFL     AX, AX
	ADDQ     AX, SHARED

parted:
	CMPQ    SHARED, LIMIT
	CMOVQGT LIMIT, SHARED

	// Load the 8 bytes that end with the word's. The entry's header keeps that in bounds.
	SUBQ    SHARED, KEYLEN
	MOVL    $const_wordBytes, AX
	CMPQ    KEYLEN, AX
	CMOVQGT AX, KEYLEN
	ADDQ    SHARED, KEY
	MOVQ    -8(KEY)(KEYLEN*1), KEY
	BSWAPQ  KEY
	SUBL    KEYLEN, AX
	LEAL    (AX*8), CX
	SHLQ    CX, KEY
	SHLQ    $16, KEY

	// The key is greater if its next byte is, or if it goes on past the pivot.
	MOVQ    KEY, CX
	SHRQ    $56, CX
	LEAQ    (PIVOT)(SHARED*1), AX
	CMPQ    SHARED, PIVOTLEN
	CMOVQEQ PAIR, AX // the pivot has no next byte, and any will do
	MOVBLZX (AX), AX
	MOVL    $(2*const_maxPivot), LIMIT
	SUBL    SHARED, LIMIT
	CMPL    CX, AX
	MOVL    LIMIT, CX
	CMOVLLS SHARED, CX
	MOVL    $const_maxPivot, AX
	TESTL   KEYLEN, KEYLEN
	CMOVLEQ AX, LIMIT
	CMPQ    SHARED, PIVOTLEN
	CMOVLEQ LIMIT, CX

	SHLQ $const_placeShift, CX
	SHRQ $13, KEY
	ORQ  KEYLEN, KEY
	ORQ  CX, KEY
	MOVQ KEY, (PAIR)
	ADDQ $16, PAIR

more:
	CMPQ PAIR, END
	JCS  pair
	RET
