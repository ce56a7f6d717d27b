# Compiles a static OpenSSL with the build's own compiler, and points FindOpenSSL at it.
#
#   OPENSSL_SOURCE   the unpacked release

function(natives_run_for_openssl)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${folder}" RESULT_VARIABLE status
                  OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(status)
    message(FATAL_ERROR "OpenSSL did not build: ${status}\n${output}")
  endif()
endfunction()

block()
  set(folder "${CMAKE_BINARY_DIR}/openssl")
  set(compiler ${CMAKE_C_COMPILER_LAUNCHER} ${CMAKE_C_COMPILER})
  set(flags "${CMAKE_C_FLAGS} -Os -fvisibility=hidden")
  if(CMAKE_C_COMPILER_TARGET)
    list(APPEND compiler "--target=${CMAKE_C_COMPILER_TARGET}")
  endif()
  list(JOIN compiler " " compiler)
  if(WIN32)
    set(target mingw64)
  elseif(APPLE)
    set(target darwin64-${CMAKE_OSX_ARCHITECTURES})
    string(APPEND flags " -mmacosx-version-min=${CMAKE_OSX_DEPLOYMENT_TARGET}")
  else()
    set(target linux-generic64)
  endif()

  # It reads no settings and loads no code at run time. Like upstream's TLS, it has no assembly.
  set(without apps asm async autoload-config docs dso engine filenames legacy module shared tests ui-console)
  # What HTTPS has no use for.
  list(APPEND without
       argon2 aria bf blake2 camellia cast cmac cmp cms comp ct des dgram dsa dtls ec2m gost http idea md4 mdc2 ocb
       psk quic rc2 rc4 rmd160 scrypt seed siphash siv slh-dsa sm2 sm3 sm4 srp srtp ssl-trace ts whirlpool)
  list(TRANSFORM without PREPEND no-)

  if(NOT EXISTS "${folder}/built")
    message(STATUS "Compiling OpenSSL")
    file(MAKE_DIRECTORY "${folder}")
    natives_run_for_openssl(perl "${OPENSSL_SOURCE}/Configure" ${target} ${without}
                            --prefix=/nonexistent --openssldir=/nonexistent "CC=${compiler}"
                            "CFLAGS=${flags}" LDFLAGS= "AR=${CMAKE_AR}" "RANLIB=${CMAKE_RANLIB}")
    # This header would carry the compiler's path into the library.
    natives_run_for_openssl(make crypto/buildinf.h CC=cc CFLAGS=)
    natives_run_for_openssl(make "-j$ENV{CMAKE_BUILD_PARALLEL_LEVEL}" build_generated)
    natives_run_for_openssl(make "-j$ENV{CMAKE_BUILD_PARALLEL_LEVEL}" libcrypto.a libssl.a)
    file(GLOB headers "${OPENSSL_SOURCE}/include/openssl/*.h" "${folder}/include/openssl/*.h")
    file(COPY ${headers} DESTINATION "${folder}/built/openssl")
  endif()

  set(OPENSSL_INCLUDE_DIR "${folder}/built" CACHE PATH "")
  set(OPENSSL_USE_STATIC_LIBS ON CACHE BOOL "")
  # FindOpenSSL has other names for the libraries under MinGW.
  foreach(name OPENSSL_CRYPTO_LIBRARY LIB_EAY)
    set(${name} "${folder}/libcrypto.a" CACHE FILEPATH "")
  endforeach()
  foreach(name OPENSSL_SSL_LIBRARY SSL_EAY)
    set(${name} "${folder}/libssl.a" CACHE FILEPATH "")
  endforeach()
endblock()

# Without it, upstream would only warn, and build tools that cannot download.
find_package(OpenSSL REQUIRED)
if(WIN32)
  set_property(TARGET OpenSSL::Crypto APPEND PROPERTY INTERFACE_LINK_LIBRARIES bcrypt user32)
endif()
