all:
	sh ../tools/build.sh

clean:
	rm -f pairfuse.so
