# The assembler embeds the page's files, so the compiler does not list them as dependencies.
$(BUILD)/obj/cli/common/page/html.o: $(wildcard cli/common/page/*.html cli/common/page/*.css cli/common/page/*.js)
