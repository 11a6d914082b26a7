# It needs only a C compiler, and an installed isofeed that pkg-config finds.
CFLAGS ?= -O2 -Wall -Wextra
# Fused multiplies and adds would make the weights depend on the CPU.
override CFLAGS += -std=c99 -pthread -ffp-contract=off

train: train.c model.c model.h state.c state.h
	$(CC) $(CFLAGS) -o $@ train.c model.c state.c \
	  $$(pkg-config --cflags --libs isofeed) -lm

clean:
	rm -f train

.PHONY: clean
