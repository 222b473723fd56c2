# A script, run at each build. Writes OUTPUT only if the revision of SOURCE has changed.
set(revision unknown)
if(EXISTS ${SOURCE}/.git)
  execute_process(
    COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=40 --exclude=*
    OUTPUT_VARIABLE described
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(described)
    set(revision ${described})
  endif()
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT
     "namespace dreamweir::coordinator {\nextern const char kRevision[] = \"${revision}\";\n}\n")
