<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS settings for camera frames. See amsod_ros/transport.py. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>amsod_shared_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>8388608</maxMessageSize>
        <!-- 16 MB still fits the 64 MB of /dev/shm that Docker gives. -->
        <segment_size>16777216</segment_size>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>amsod_udp</transport_id>
        <type>UDPv4</type>
        <sendBufferSize>4194304</sendBufferSize>
        <receiveBufferSize>4194304</receiveBufferSize>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="amsod" is_default_profile="true">
      <rtps>
        <!-- Drivers then send to us by UDP, instead of through their own half-megabyte segments. -->
        <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
        <userTransports>
          <transport_id>amsod_shared_memory</transport_id>
          <transport_id>amsod_udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
