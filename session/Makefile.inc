noinst_LIBRARIES += session/libsession.a
session_libsession_a_SOURCES = session/session.h session/private.h session/session.c \
	session/link.c session/queue.c session/offer.c
