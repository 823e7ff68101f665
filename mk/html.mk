# The assembler embeds the page's files, so the compiler does not list them as dependencies.
$(BUILD)/obj/cli/html/html.o: $(wildcard cli/html/*.html cli/html/*.css cli/html/*.js)
