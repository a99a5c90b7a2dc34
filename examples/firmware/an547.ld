/* Arm's MPS3 board with the AN547 image. */
MEMORY {
    BOOT : ORIGIN = 0x00000000, LENGTH = 64
    FLASH : ORIGIN = 0x28000000, LENGTH = 8M
    SRAM : ORIGIN = 0x21000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
    .vectors : { LONG(stack_top) KEEP(*(.vectors)) } > BOOT
    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH
    .stack (NOLOAD) : { stack_limit = .; . += 32K; stack_top = .; } > SRAM
    .bss (NOLOAD) : { *(.bss .bss.*) . = ALIGN(4); bss_end = .; } > SRAM
    .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > SRAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab.*) }
}
