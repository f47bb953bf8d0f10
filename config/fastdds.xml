<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared memory segment is smaller than one image, so frames get lost or late.
     Publishers need this profile too: export FASTRTPS_DEFAULT_PROFILES_FILE=<this file> -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <maxMessageSize>4194304</maxMessageSize>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="robust_perception" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>images</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
