#include "server/jobs/platform.h"

#include <link.h>
#include <string.h>

/* The linker's hash of the program, which is the first object that is visited. */
static int read_build_id(struct dl_phdr_info *program, size_t size, void *id)
{
    (void)size;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        struct bytes_reader notes = {.at = (const char *)(program->dlpi_addr + segment->p_vaddr),
                                     .left = segment->p_memsz};
        while (notes.left && !notes.failed) {
            ElfW(Nhdr) note;
            bytes_get(&notes, &note, sizeof note);
            bytes_take(&notes, round_up(note.n_namesz, sizeof note.n_type), 1);
            const void *value = bytes_take(&notes, round_up(note.n_descsz, sizeof note.n_type), 1);
            if (value && note.n_type == NT_GNU_BUILD_ID && note.n_descsz >= sizeof(uint32_t))
                memcpy(id, value, sizeof(uint32_t));
        }
    }
    return 1;
}

enum error_code platform_describe(struct platform *platform, struct error *err)
{
    const char *instruction_set;
    if (network_instruction_set(&instruction_set, err))
        return err->code;
    uint32_t id = 0;
    dl_iterate_phdr(read_build_id, &id);
    text_format(platform->text, sizeof platform->text, DESCENT_VERSION " (build %08x, %s)",
                __builtin_bswap32(id), instruction_set);
    return ERR_NONE;
}
