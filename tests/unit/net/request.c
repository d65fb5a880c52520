#include "../unit.h"

#include "cudaenv/net/request.h"
#include "cudaenv/os/os.h"
#include "net/curl.h"

TEST(times_are_read_as_servers_and_programs_write_them)
{
    static const char *const same[] = {"Fri, 24 May 2013 00:00:00 GMT", "2013-05-24T00:00:00Z",
                                       "2013-05-24T00:00:00.000+00:00", "2013-05-24T05:30:00+05:30",
                                       "2013-05-23T16:00:00-0800"};
    const int64_t time = 1369353600 * CE_SECOND;
    struct ce_error err;
    EXPECT(ce_curl_load(&err));
    for (size_t i = 0; i < CE_COUNT(same); i++)
        EXPECT(ce_http_parse_time(same[i]) == time);
    EXPECT(ce_http_parse_time("2013-05-24T00:00:00.5Z") == time + CE_SECOND / 2);
    EXPECT(ce_http_parse_time("soon") == 0);
}
