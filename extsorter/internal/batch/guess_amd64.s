//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define GUESSES DI
#define HASHES  SI
#define COUNT   R8
#define SLOTS   R9
#define MASK    R10 // of a slot's number
#define LAST    R11 // the last slot that a look may start at
#define OFFSET  R12 // the bits of a slot that are not its tag
#define PAGE    R13
#define END     R14 // where the first record's wanted bytes would end
#define TAGMASK X1

// func guess(guesses []uint32, hashes []uint64, slots []uint32, tagMask uint32, page []byte, size int)
TEXT ·guess(SB), NOSPLIT, $0-112
	MOVQ   guesses_base+0(FP), GUESSES
	MOVQ   hashes_base+24(FP), HASHES
	MOVQ   hashes_len+32(FP), COUNT
	MOVQ   slots_base+48(FP), SLOTS
	MOVQ   slots_len+56(FP), MASK
	LEAQ   -const_guessWidth(MASK), LAST
	DECQ   MASK
	MOVL   tagMask+72(FP), OFFSET
	MOVQ   OFFSET, TAGMASK
	PSHUFD $0, TAGMASK, TAGMASK
	NOTL   OFFSET
	MOVQ   page_base+80(FP), PAGE
	MOVQ   size+104(FP), END
	ADDQ   PAGE, END
	PXOR   X2, X2
	XORL   CX, CX
	JMP    more

hash:
	// Ask for the slots of a later hash.
	LEAQ       const_ahead(CX), AX
	CMPQ       AX, COUNT
	CMOVQGE    CX, AX
	MOVQ       (HASHES)(AX*8), AX
	ANDQ       MASK, AX
	PREFETCHT0 (SLOTS)(AX*4)

	MOVQ    (HASHES)(CX*8), AX
	MOVQ    (HASHES)(CX*8), X0
	ANDQ    MASK, AX
	CMPQ    AX, LAST
	CMOVQGT LAST, AX

	// Compare the upper half of the hash with four tags. The last counts as a match.
	PSHUFD   $0x55, X0, X0
	MOVOU    (SLOTS)(AX*4), X3
	PXOR     X3, X0
	PAND     TAGMASK, X0
	PCMPEQL  X2, X0
	MOVMSKPS X0, BX
	ORL      $8, BX
	TZCNTL   BX, BX           // a processor that lacks it runs BSF, which has the same result
	ADDQ     BX, AX

	MOVL       (SLOTS)(AX*4), AX
	ANDL       OFFSET, AX
	MOVL       AX, (GUESSES)(CX*4)
	PREFETCHT0 -1(PAGE)(AX*1)
	PREFETCHT0 -2(END)(AX*1)
	INCQ       CX

more:
	CMPQ CX, COUNT
	JLT  hash
	RET
