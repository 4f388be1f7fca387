porelinclude_HEADERS += cs/include/porel/cs.h cs/include/porel/cs-variant.h
