"""Long videos in no time, for tests and benchmarks: a short one's packets, stored over and over."""

import av


def loop_video(once, path, laps):
    with av.open(once) as source, av.open(path, "w", options={"movflags": "faststart"}) as target:
        video = source.streams.video[0]
        copy = target.add_stream_from_template(video)
        for lap in range(laps):
            source.seek(0)
            for packet in source.demux(video):
                if packet.dts is not None:
                    packet.pts += lap * video.duration
                    packet.dts += lap * video.duration
                    packet.stream = copy
                    target.mux(packet)
    return path
