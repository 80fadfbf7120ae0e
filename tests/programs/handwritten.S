/* x86-64 functions that count their argument down, each with a flaw seen in real libraries. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name
#define COUNT_DOWN 1: dec %rdi; jnz 1b

	.text

/* No rules, no frame pointer, and a frame that still holds what earlier calls left there. */
FUNCTION(no_rules)
	push %rbp
	push %rbx
	sub $200, %rsp
	mov $0x1234, %ebp
	xor %ebx, %ebx
	COUNT_DOWN
	add $200, %rsp
	pop %rbx
	pop %rbp
	ret
END(no_rules)

/* Rules that overlook the pushes. */
FUNCTION(wrong_rules)
	.cfi_startproc
	push %rbp
	push %rbx
	push $7
	mov $0x1234, %ebp
	COUNT_DOWN
	pop %rbx
	pop %rbx
	pop %rbp
	ret
	.cfi_endproc
END(wrong_rules)

/* True rules, but they read the old sp from below the new one, which the kernel does not copy. */
FUNCTION(cfa_below_sp)
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $192, %rsp
	and $-64, %rsp
	mov %rax, -8(%rsp)
	/* def_cfa_expression: breg7 -8, deref, plus_uconst 8 */
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
	xor %eax, %eax
	COUNT_DOWN
	mov -8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(cfa_below_sp)

/* Reached only through a dispatcher, and lost to both its rules and its instructions. */
FUNCTION(dispatcher)
	.cfi_startproc
	test %rdi, %rdi
	.byte 0x0f, 0x85 /* jnz, with a long displacement */
	.long dispatched - . - 4
	ret
	.cfi_endproc
END(dispatcher)

	.type dispatched, @function
dispatched:
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $192, %rsp
	mov %rax, -8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
	lea 2f(%rip), %rax
	COUNT_DOWN
	jmp *%rax
2:	mov -8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(dispatched)

	.section .note.GNU-stack, "", @progbits
